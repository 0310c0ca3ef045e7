//! What `load` can be told, and the files that follow from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::derive;
use crate::chem::element;
use crate::download::parse_checksum;
use crate::formats::{COMPRESSIONS, EXTENSIONS, Format, split_name};
use crate::listing::Patterns;
use crate::stages::contract::{BadParameter, Files, Kind};
use crate::stages::expression::Formula;
use crate::stages::invalid::OnInvalid;

/// Reads molecules and their properties.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Load {
    /// A file, plain or compressed with gzip, bzip2 or zstd; a tar or zip archive; a folder; or a pattern such as "runs/*.xyz".
    #[serde(skip_serializing)]
    #[schemars(extend("format" = "path"))]
    pub path: Option<PathBuf>,
    /// An address from which the file is fetched once. It is not used if there is a `path`.
    #[serde(skip_serializing)]
    url: Option<String>,
    /// What the download must match: "md5:DIGITS" or "sha256:DIGITS".
    #[serde(skip_serializing)]
    checksum: Option<String>,
    /// The files to take from a folder or archive, such as "qm7/*.xyz"; by default all of a known format.
    pub members: Option<String>,
    /// The format; by default the one in the file's name.
    pub format: Option<Format>,
    /// The worksheet of a workbook; by default the only one that holds a table.
    pub sheet: Option<String>,
    /// The column or key that names each molecule; by default `id`, else the record's or its file's name, else its position from 1.
    pub id: Option<String>,
    /// The column or key that holds SMILES; by default `smiles`, in any case.
    pub smiles: Option<String>,
    /// A file of labels: joined by id, or by position if it has none and the counts agree.
    #[serde(serialize_with = "presence")]
    #[schemars(extend("format" = "path", "default" = null))]
    pub properties: Option<PathBuf>,
    /// The same, for a label file within the folder or archive.
    pub properties_member: Option<String>,
    /// The columns' names, for a label file with no header.
    #[schemars(length(min = 1))]
    pub properties_columns: Option<Vec<String>>,
    /// The ids to leave out: a list, or a file with one a line. The number 58 also stands for `gdb_58`.
    #[schemars(extend("format" = "path"))]
    pub exclude: Option<FileOr<Vec<String>>>,
    /// An address of such a file. It is not used if there is an `exclude`.
    #[serde(skip_serializing)]
    exclude_url: Option<String>,
    /// What that download must match.
    #[serde(skip_serializing)]
    exclude_checksum: Option<String>,
    /// The unit of the file's coordinates.
    pub length_unit: LengthUnit,
    /// Free-atom values, such as { u0 = { H = -0.5, C = -37.8 } }, or a file of them. Each property NAME gives NAME_atom, less its atoms and in the same unit.
    #[schemars(extend("format" = "path"))]
    pub atom_reference: Option<FileOr<References>>,
    /// New properties from expressions, such as { gap_ev = "gap * 27.211386", log_s = "log10(s)" }.
    pub derive: BTreeMap<String, String>,
    /// The units of properties, such as { energy = "kcal/mol" }, to be shown beside results.
    pub units: BTreeMap<String, String>,
    /// Whether a malformed record stops the stage, or goes to the table `rejected`.
    pub on_invalid: OnInvalid,
    /// `derive`, in an order in which it can be worked out.
    #[serde(skip)]
    pub formulas: Vec<(String, Formula)>,
}

/// For each property, a value for each element.
pub type References = BTreeMap<String, BTreeMap<String, f64>>;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FileOr<T> {
    File(#[serde(serialize_with = "placeholder")] PathBuf),
    Given(T),
    /// A file from the address in another parameter. It has the key of a copy of that file.
    #[serde(skip_deserializing, serialize_with = "a_file")]
    Download,
}

/// Something for each file that `load` may read.
pub struct Sources<T> {
    pub molecules: T,
    pub labels: Option<T>,
    pub excluded: Option<T>,
    pub references: Option<T>,
}

impl<T> Sources<T> {
    /// In the order in which they are declared and handed over.
    pub fn into_list(self) -> Vec<T> {
        [Some(self.molecules), self.labels, self.excluded, self.references]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Pairs each with its item of a list in that order.
    pub fn zip<U>(self, list: &[U]) -> Sources<(T, &U)> {
        let mut list = list.iter();
        let mut pair = |own| (own, list.next().expect("an item for each file"));
        Sources {
            molecules: pair(self.molecules),
            labels: self.labels.map(&mut pair),
            excluded: self.excluded.map(&mut pair),
            references: self.references.map(&mut pair),
        }
    }
}

/// A key holds that there is a file, and never where.
fn a_file<S: serde::Serializer>(serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str("a file")
}

fn placeholder<S: serde::Serializer>(_: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    a_file(serializer)
}

fn presence<S: serde::Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match path {
        Some(path) => placeholder(path, serializer),
        None => serializer.serialize_none(),
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum LengthUnit {
    #[default]
    Angstrom,
    Bohr,
}

impl Kind for Load {
    const NAME: &'static str = "load";
    const TAKES_INPUT: bool = false;

    fn settle(&mut self) -> Result<(), BadParameter> {
        let bad = |key, message: &str| Err(BadParameter { key, message: message.into() });
        for (keys, url, checksum) in [
            (["url", "checksum"], &self.url, &self.checksum),
            (["exclude_url", "exclude_checksum"], &self.exclude_url, &self.exclude_checksum),
        ] {
            match (url, checksum.as_deref().map(parse_checksum)) {
                (Some(url), _) if !url.starts_with("http://") && !url.starts_with("https://") => {
                    return bad(keys[0], "an address starts with https:// or http://");
                }
                (None, Some(_)) => {
                    return bad(
                        keys[1],
                        &format!(
                            "a checksum is that of a download; add `{}`, or remove it",
                            keys[0]
                        ),
                    );
                }
                (_, Some(Err(message))) => return bad(keys[1], &message),
                _ => {}
            }
        }
        for (key, pattern) in
            [("members", &self.members), ("properties_member", &self.properties_member)]
        {
            if let Err(error) = Patterns::anywhere(pattern.as_slice()) {
                return bad(key, &error.to_string());
            }
        }
        if let Some(FileOr::Given(references)) = &self.atom_reference
            && let Some(symbol) = references
                .values()
                .flat_map(BTreeMap::keys)
                .find(|symbol| element::parse(symbol).is_none())
        {
            return bad("atom_reference", &format!("`{symbol}` is not an element"));
        }
        self.formulas = derive::ordered(&self.derive)
            .map_err(|message| BadParameter { key: "derive", message })?;
        if self.exclude.is_none() && self.exclude_url.is_some() {
            self.exclude = Some(FileOr::Download);
        }
        let name = match (&self.path, &self.url) {
            (Some(path), _) if path.is_dir() => String::new(),
            (Some(path), _) => path.file_name().unwrap_or_default().to_string_lossy().into(),
            (None, Some(url)) => url
                .split(['?', '#'])
                .next()
                .and_then(|url| url.splitn(4, '/').nth(3))
                .unwrap_or_default()
                .into(),
            (None, None) => return bad("kind", "it needs `path`, or a `url` to fetch"),
        };
        self.format = self.format.map(Format::canonical).or_else(|| Format::of(&name));
        let extension = split_name(&name).1.to_lowercase();
        let may_be_archive = ["", "tar", "tgz", "tbz2", "tzst", "zip"]
            .contains(&extension.as_str())
            || extension.contains('*');
        if self.format.is_none() && self.path.is_some() && !may_be_archive {
            return bad("path", UNKNOWN_FORMAT);
        }
        Ok(())
    }
}

pub const UNKNOWN_FORMAT: &str = "the file's name does not tell its format; set format = \"xyz\", \"sdf\", \"smi\", \"csv\", \"xlsx\", \"parquet\" or \"mat\"";

impl Load {
    pub(super) fn files(&self) -> Sources<Files> {
        let remote = |url: &Option<String>, checksum: &Option<String>, local_key| {
            url.clone().map(|url| Files::Remote { url, checksum: checksum.clone(), local_key })
        };
        let local =
            self.path.clone().map(|path| Files::Local { path, members: self.wanted_members() });
        let excluded = match &self.exclude {
            Some(FileOr::Download) => remote(&self.exclude_url, &self.exclude_checksum, "exclude"),
            other => FileOr::file(other),
        };
        Sources {
            molecules: local
                .or_else(|| remote(&self.url, &self.checksum, "path"))
                .expect("a settled source"),
            labels: self.properties.as_deref().map(Files::at),
            excluded,
            references: FileOr::file(&self.atom_reference),
        }
    }

    /// Patterns for all that may be needed from a folder or archive.
    pub fn wanted_members(&self) -> Vec<String> {
        let extensions = EXTENSIONS.map(|known| known.0).join(",");
        let known = || {
            vec![
                format!("*.{{{extensions}}}"),
                format!("*.{{{extensions}}}.{{{}}}", COMPRESSIONS.join(",")),
            ]
        };
        let mut patterns = self.members.clone().map_or_else(known, |members| vec![members]);
        patterns.extend(self.properties_member.clone());
        patterns
    }
}

impl<T> FileOr<T> {
    fn file(this: &Option<Self>) -> Option<Files> {
        if let Some(Self::File(path)) = this { Some(Files::at(path)) } else { None }
    }
}
