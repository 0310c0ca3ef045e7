//! The files that commands write.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::Failure;
use crate::formats::csv;
use crate::pipeline::Pipeline;
use crate::stages::contract::Files;
use crate::table::{RecordBatch, parquet};

pub type TableWriter = fn(&RecordBatch, &mut (dyn Write + Send)) -> io::Result<()>;

/// The pipeline's own files, and those that its stages read.
pub fn inputs(pipeline: &Pipeline) -> impl Iterator<Item = &Path> {
    let data =
        pipeline.nodes().flat_map(|node| &pipeline.node(node).reads.files).filter_map(Files::path);
    let own = pipeline.sources().iter().filter_map(|source| source.path.as_deref());
    own.chain(data).collect::<std::collections::BTreeSet<_>>().into_iter()
}

/// Refuses to write over an input, or over a file in an input folder.
pub fn protect<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<(), Failure> {
    let Ok(real) = output.canonicalize() else { return Ok(()) };
    let holds = |input: &Path| {
        let listing = crate::listing::Listing::of(
            input,
            &crate::stages::load::Load::default().wanted_members(),
        );
        listing.is_ok_and(|listing| {
            listing.paths().iter().any(|path| {
                path.file_name() == real.file_name()
                    && path.canonicalize().is_ok_and(|path| path == real)
            })
        }) || input.canonicalize().is_ok_and(|input| input == real)
    };
    if inputs.into_iter().any(holds) {
        return Err(Failure::Call(format!(
            "{} is an input of the pipeline; write to another file",
            output.display()
        )));
    }
    Ok(())
}

pub fn table_writer(output: &Path) -> Result<TableWriter, Failure> {
    match output.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref()
    {
        Some("parquet") => Ok(|table, sink| parquet::write(table, sink)),
        Some("csv") => Ok(|table, sink| csv::write(table, sink)),
        _ => Err(Failure::Call(format!(
            "cannot tell the format of {}; end its name with .parquet or .csv",
            output.display()
        ))),
    }
}

/// A file of the same name is replaced only by a whole one.
pub fn save(
    output: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), Failure> {
    let save = || -> io::Result<()> {
        let folder = output
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let file = crate::system::unfinished_file(folder, ".moldag-")?;
        let mut sink = BufWriter::new(file.as_file());
        write(&mut sink)?;
        sink.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.persist(output)?;
        Ok(())
    };
    save().map_err(|error| Failure::Output(output.display().to_string(), error))
}
