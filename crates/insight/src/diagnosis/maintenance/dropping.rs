use std::collections::HashSet;
use std::sync::Arc;

use chrono::NaiveDateTime;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::diagnosis::{Amount, Block, Statements, Subject};
use icesonde_spec::manifest::{Content, Manifest, Status};
use icesonde_spec::manifest_list::ManifestFile;

use super::{Options, TableVersion};
use crate::diagnosis::handoff::upkeep;
use crate::diagnosis::models::aged::{Aged, dated_columns};
use crate::diagnosis::surveys::Progress;

pub struct Dropping {
    pub column: i32,
    pub cut: NaiveDateTime,
    /// Each one's label and data files, in the order of their values.
    pub partitions: Vec<(String, Amount)>,
    /// All of the current snapshot's.
    pub manifests: Vec<Judged>,
    pub notes: Vec<Block>,
    pub statements: Option<Statements>,
}

pub struct Judged {
    pub listed: ManifestFile,
    pub manifest: Arc<Manifest>,
    /// For each entry. Only a live one goes.
    pub goes: Vec<bool>,
}

impl TableVersion {
    /// Under the Retention view's options.
    pub async fn dropping(&self, options: Options<'_>, subject: &Subject, progress: Progress<'_>) -> Result<Dropping> {
        let (table, inquiry) = (&self.table, self.inquiry(options, subject));
        self.load_whole(progress).await?;
        let case = self.doctor.case(table, &inquiry)?;
        case.need_whole()?;
        let asked = options.text("date-column");
        let is_asked = |id: &i32| asked.is_none_or(|text| text.parse() == Ok(*id) || text == self.column_name(*id));
        let column = dated_columns(&case).into_iter().find(is_asked).ok_or_else(|| {
            let by = asked.map_or("a date or a time", |_| "a date in that column");
            Problem::new(Cause::BadInput, format!("the table has no data that is partitioned by {by}"))
                .remedy("Delete the rows with an engine.")
        })?;
        let aged = Aged::find(&case, column)?.ok_or_else(|| Problem::new(Cause::BadInput, "no date was given"))?;

        let (old, paths): (HashSet<_>, HashSet<_>) = (
            aged.partitions.iter().copied().collect(),
            aged.files.iter().map(|file| case.live.path(file.place)).collect(),
        );
        // A position delete that names its data file follows that file, whichever partition it is recorded in.
        let goes = |manifest: &Manifest, entry: usize| {
            let named = manifest.delete_details(entry).filter(|_| manifest.content[entry] == Content::PositionDeletes);
            manifest.status[entry] != Status::Deleted
                && match named.and_then(|details| details.data_file.as_deref()) {
                    Some(data_file) => paths.contains(data_file),
                    None => old.contains(&manifest.partition[entry]),
                }
        };
        let manifests = case.list.iter().zip(&case.live.manifests).map(|(listed, (_, manifest))| Judged {
            listed: listed.clone(),
            goes: (0..manifest.len()).map(|entry| goes(manifest, entry)).collect(),
            manifest: manifest.clone(),
        });
        let partitions = case.partitions().filter(|(id, _)| old.contains(id)).map(|(id, files)| {
            (case.live.partitions.selection(id).label(), files.iter().map(|file| file.size).collect())
        });
        Ok(Dropping {
            column,
            cut: aged.cut,
            partitions: partitions.collect(),
            manifests: manifests.collect(),
            notes: aged
                .note_on_cut()
                .map(Block::Aside)
                .into_iter()
                .chain(aged.note_on_undated().map(Block::Warning))
                .collect(),
            statements: upkeep::delete_before(&case, column, &aged),
        })
    }
}
