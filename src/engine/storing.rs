//! A stage's output as blobs in the cache, and a record that names them.

use rayon::prelude::*;

use super::record::{Record, Stored, StoredProperty, StoredView};
use super::{Engine, RunError};
use crate::cache::Blob;
use crate::stages::contract::{Output, Report, View};
use crate::table::{self, RecordBatch};

impl Engine<'_> {
    /// `rows` is the number in the stage's input.
    pub(super) fn store_output(&self, output: Output, rows: usize) -> Result<Record, RunError> {
        let main = self.store_view(output.main, rows)?;
        let views = output
            .views
            .into_iter()
            .map(|(name, view)| Ok((name.to_string(), self.store_view(view, main.row_count)?)));
        let views = views.collect::<Result<_, RunError>>()?;
        let state = output.state.map(|state| self.cache.store_state(&state)).transpose()?;
        Ok(Record { main, views, state, ..self.store_report(output.report)? })
    }

    pub(super) fn store_report(&self, report: Report) -> Result<Record, RunError> {
        let tables =
            report.tables.into_iter().map(|(name, table)| Ok((name, self.store_blob(table)?)));
        Ok(Record {
            metrics: report.metrics,
            notes: report.notes,
            tables: tables.collect::<Result<_, RunError>>()?,
            ..Record::default()
        })
    }

    pub(super) fn store_view(&self, view: View, input_rows: usize) -> Result<StoredView, RunError> {
        let kept = view.rows.filter(|rows| !rows.iter().copied().eq(0..input_rows as u32));
        let row_count = view
            .ids
            .as_ref()
            .map(|ids| ids.len())
            .or(kept.as_ref().map(Vec::len))
            .unwrap_or(input_rows);
        // Ids and properties share a file, and are hashed apart.
        let ids = view.ids.iter().map(|ids| ("id", ids.clone()));
        let columns = table::batch(
            row_count,
            ids.chain(
                view.properties
                    .iter()
                    .map(|property| (property.name.as_str(), property.values.clone())),
            ),
        );
        let describe = |column| Stored::unstored(&table::only(&columns, column));
        let (blob, described) = rayon::join(
            || (columns.num_columns() > 0).then(|| self.store_blob(columns.clone())).transpose(),
            || (0..columns.num_columns()).into_par_iter().map(describe).collect::<Vec<_>>(),
        );
        let blob = blob?;
        let mut stored = (0..).zip(described).map(|(column, part)| Stored {
            blob,
            column: Some(column),
            ..part
        });
        Ok(StoredView {
            row_count,
            rows: kept.map(|rows| self.store_part(table::selection(&rows))).transpose()?,
            ids: view.ids.and_then(|_| stored.next()),
            structures: view
                .structures
                .map(|structures| self.store_part(structures.into_batch()))
                .transpose()?,
            features: view
                .features
                .map(|features| self.store_part(features.into_batch()))
                .transpose()?,
            edges: view.edges.map(|edges| self.store_part(edges)).transpose()?,
            properties: view
                .properties
                .into_iter()
                .zip(stored)
                .map(|(new, values)| StoredProperty { name: new.name, unit: new.unit, values })
                .collect(),
        })
    }

    pub(super) fn store_part(&self, table: RecordBatch) -> Result<Stored, RunError> {
        let (blob, stored) =
            rayon::join(|| self.store_blob(table.clone()), || Stored::unstored(&table));
        Ok(Stored { blob: Some(blob?), ..stored })
    }

    /// The table stays in memory too, for the nodes that are about to read it. That may wait for a
    /// thread that is loading it, so this must never be the half of a join that others can steal.
    fn store_blob(&self, table: RecordBatch) -> Result<Blob, RunError> {
        let blob = self.cache.store_table([Ok(table.clone())].into_iter())?;
        self.remember(&self.stored, blob.digest, || Ok(table))?;
        Ok(blob)
    }
}
