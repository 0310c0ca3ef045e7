//! The files that commands write.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::Failure;
use super::inputs::{data_files, own_files, paths};
use crate::formats::csv;
use crate::pipeline::Pipeline;
use crate::stages::contract::Files;
use crate::system::unfinished_file;
use crate::table::{RecordBatch, parquet};

pub type TableWriter = fn(&RecordBatch, &mut (dyn Write + Send)) -> io::Result<()>;

/// Refuses to write over one of the pipeline's files, or over one that a stage reads.
pub fn protect_pipeline(output: &Path, pipeline: &Pipeline) -> Result<(), Failure> {
    protect(output, &[own_files(pipeline), data_files(pipeline)].concat())
}

pub fn protect(output: &Path, inputs: &[Files]) -> Result<(), Failure> {
    let Ok(real) = output.canonicalize() else { return Ok(()) };
    // A folder may hold 100,000 files, and resolving a path costs a call for each of its parts.
    let suspects = |input: &PathBuf| input.file_name() == real.file_name() || input.is_symlink();
    let is_output = |input: PathBuf| input.canonicalize().is_ok_and(|input| input == real);
    if paths(inputs).filter(suspects).any(is_output) {
        return Err(Failure::Call(format!(
            "{} is an input; write to another file",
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

/// A file of the same name is replaced only by a whole one. A link to it stays a link.
pub fn save(
    output: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), Failure> {
    let fill = |file: &File| {
        let mut sink = BufWriter::new(file);
        write(&mut sink)?;
        sink.flush()
    };
    let save = || -> io::Result<()> {
        // Renaming would put a plain file in the place of a device or a pipe.
        if output.metadata().is_ok_and(|found| !found.is_file()) {
            return fill(&File::options().write(true).open(output)?);
        }
        let real = output.canonicalize().or_else(|_| std::path::absolute(output))?;
        let folder = real.parent().unwrap_or(&real);
        fs::create_dir_all(folder)?;
        let file = unfinished_file(folder, ".moldag-")?;
        fill(file.as_file())?;
        file.persist(&real)?;
        Ok(())
    };
    save().map_err(|error| Failure::Output(output.display().to_string(), error))
}
