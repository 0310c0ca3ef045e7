//! Faults in a pipeline, each shown at the text that causes it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// The most faults that are shown with their text.
const SHOWN: usize = 50;

/// Every fault that was found, ready to print.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PipelineError(String);

impl PipelineError {
    pub(super) fn plain(message: String) -> Self {
        Self(format!("error: {message}"))
    }
}

/// A piece of the file, or of one `--set`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    source: usize,
    start: usize,
    end: usize,
}

impl Span {
    pub const FILE_START: Self = Self { source: 0, start: 0, end: 0 };

    /// The `range` of the text that begins where this span does.
    pub fn at(self, range: Range<usize>) -> Self {
        Self { start: self.start + range.start, end: self.start + range.end, ..self }
    }

    /// What a path here is relative to: its file, or the working directory for a `--set`.
    pub fn folder(self, sources: &[Source]) -> &Path {
        sources[self.source].path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }
}

/// A pipeline file or one that it includes; without a path, one `--set`.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Source {
    /// As it was named, on the command line or by `include`.
    pub path: Option<PathBuf>,
    /// The file's TOML, or the override.
    pub text: String,
}

#[derive(Default)]
pub struct Diagnostics {
    pub sources: Vec<Source>,
    /// A set, because every point of a sweep finds the same fault.
    faults: BTreeSet<(Span, String)>,
}

impl Diagnostics {
    pub fn add_source(&mut self, path: Option<&Path>, text: &str) -> Span {
        self.sources.push(Source { path: path.map(Into::into), text: text.into() });
        Span { source: self.sources.len() - 1, start: 0, end: text.len() }
    }

    pub fn report(&mut self, span: Span, message: impl Into<String>) {
        self.faults.insert((span, message.into()));
    }

    pub fn report_in(&mut self, stage: &str, span: Span, message: impl AsRef<str>) {
        self.report(span, format!("stage \"{stage}\": {}", message.as_ref()));
    }

    pub fn len(&self) -> usize {
        self.faults.len()
    }

    pub fn is_empty(&self) -> bool {
        self.faults.is_empty()
    }

    pub fn into_error(self) -> PipelineError {
        let render = |(span, message): &(Span, String)| {
            let Source { path, text } = &self.sources[span.source];
            let name = path.as_ref().map_or("--set".into(), |path| path.display().to_string());
            let range = text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end);
            let snippet =
                Snippet::source(text).path(name).annotation(AnnotationKind::Primary.span(range));
            Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)])
        };
        let mut shown: Vec<String> = self.faults.iter().take(SHOWN).map(render).collect();
        if self.len() > SHOWN {
            shown.push(format!("error: and {} more", self.len() - SHOWN));
        }
        PipelineError(shown.join("\n\n"))
    }
}
