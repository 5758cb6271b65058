//! Puts the same rows into better files, one partition after another, and reads them back.

use std::collections::HashMap;

use async_trait::async_trait;
use futures::TryStreamExt;
use icesonde_core::Result;
use icesonde_core::amount::Amount;
use icesonde_core::units::{count, counted};
use icesonde_maintenance::bin_pack::Forecast;
use icesonde_maintenance::rewrite_data_files::RewriteGroup;
use icesonde_scan::contents::{DeleteHandling, FilePartition, SnapshotContents};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::writing::ContentFile;
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use super::copied_rows::{fit_copied_rows, scan_for_copying, schema_with_lineage};
use super::dry_run::contents_after;
use super::task::FileTaskRunner;
use crate::data::checksum::Checksum;
use crate::data::context::TaskContext;
use crate::data::ordered_writer::OrderedWriter;
use crate::data::partitioned_writer::PartitionedWriter;
use crate::data::position_deletes::write_position_deletes;
use crate::data::row_positions::live_positions;
use crate::data::sort_keys::SortKeyEncoder;
use crate::data::write_order::WriteOrder;
use crate::entries::position_delete_count;
use crate::errors::verification_failed;
use crate::snapshot_update::{
    ConflictCheck, SnapshotOperation, SnapshotUpdate, StartingSnapshot, obsolete_deletes,
};
use crate::task_report::{TableFiles, TaskReport};

/// Compacts or sorts some groups of data files, and merges the deletes of those that stay.
pub(crate) struct RewriteDataFilesTask {
    pub contents: SnapshotContents,
    pub groups: Vec<RewriteGroup>,
    /// The delete files of the same partitions that apply to nothing.
    pub dangling_deletes: Vec<EntryId>,
    /// The size of a new data file, in bytes.
    pub target_size: u64,
    /// The order of the new files' rows, or `None` to keep them as they come.
    pub order: Option<WriteOrder>,
}

impl RewriteDataFilesTask {
    /// The data files whose rows go into new files.
    fn rewritten_files(&self) -> impl Iterator<Item = &EntryId> {
        self.groups.iter().flat_map(|group| &group.rewritten)
    }

    /// The data files that stay, and whose deletes are merged.
    fn kept_files(&self) -> impl Iterator<Item = &EntryId> {
        self.groups.iter().flat_map(|group| &group.repositioned)
    }

    /// Whether files that stay get position deletes in place of equality deletes.
    pub(crate) fn converts_equality_deletes(&self) -> Result<bool> {
        let deletes = self.contents.deletes_for_data_files(self.kept_files())?;
        Ok(deletes
            .iter()
            .any(|delete| self.contents.file(*delete).content == FileContent::EqualityDeletes))
    }

    /// Estimates the size in bytes of one group's new data files.
    ///
    /// Rows under equality deletes count as if they stayed, as only reading tells their number.
    fn predict_bytes(&self, group: &RewriteGroup) -> Result<u64> {
        let contents = &self.contents;
        let files = &group.rewritten;
        let deleted_rows = position_delete_count(contents, files)?;
        let live_share =
            1.0 - (deleted_rows as f64 / contents.record_count(files).max(1) as f64).min(1.0);
        Ok((contents.amount(files).bytes as f64 * live_share) as u64)
    }

    /// Estimates how many new data files one group becomes. Only rows that change spec leave room
    /// between the bounds.
    pub(crate) fn predict_outputs(&self, group: &RewriteGroup) -> Result<Forecast> {
        let bytes = self.predict_bytes(group)?;
        Ok(match group.new_partitions {
            Some(partitions) => partitions.to_files(bytes, self.target_size),
            None if group.rewritten.is_empty() => Forecast::exactly(0),
            None => Forecast::exactly(bytes.div_ceil(self.target_size).max(1)),
        })
    }

    /// Estimates the files that the whole table has afterwards.
    pub(crate) fn predict_table_files(&self) -> Result<TableFiles> {
        let before = TableFiles::count(&self.contents);
        let removed = self.contents.amount(self.rewritten_files());
        let mut files = Forecast::exactly(before.data.files - removed.files);
        let mut bytes = before.data.bytes.saturating_sub(removed.bytes);
        for group in &self.groups {
            files = files + self.predict_outputs(group)?;
            bytes = bytes.saturating_add(self.predict_bytes(group)?);
        }

        let changed = self.rewritten_files().chain(self.kept_files());
        let changed = changed.copied().collect();
        let removed_deletes = obsolete_deletes(&self.contents, &changed, &self.dangling_deletes)?;
        let added_deletes = self.kept_files().count() as u64;
        Ok(TableFiles {
            data: Amount {
                files: files.likely,
                bytes,
            },
            data_file_bounds: files.promise().is_bound().then_some(files),
            delete_files: before.delete_files - removed_deletes.len() as u64 + added_deletes,
        })
    }

    /// Copies a group's live rows into new files of `schema`.
    ///
    /// The first `checked_columns` columns of each row go into `checksum`.
    async fn rewrite_group(
        &self,
        context: &TaskContext<'_>,
        schema: &Schema,
        group: &RewriteGroup,
        checked_columns: usize,
        checksum: &mut Checksum,
    ) -> Result<Vec<ContentFile>> {
        let contents = &self.contents;
        let files = &group.rewritten;
        let mut encoder = None;
        let mut sorted_files = 1;
        let mut max_file_size = self.target_size;
        if let Some(order) = &self.order {
            let sampled =
                SortKeyEncoder::sample_files(order, schema, contents, files, &context.meter)
                    .await?;
            let live_share =
                (sampled.live_rows as f64 / contents.record_count(files).max(1) as f64).min(1.0);
            let live_bytes = (contents.amount(files).bytes as f64 * live_share) as u64;
            encoder = Some(sampled);
            sorted_files = live_bytes.div_ceil(self.target_size);
            // The sorter cuts its own files.
            max_file_size = self.target_size.saturating_mul(2);
        }

        let writer = PartitionedWriter::new(context, schema, group.spec_id, max_file_size)?;
        let mut writer = OrderedWriter::new(writer, encoder);
        let mut batches = scan_for_copying(schema, contents, files)?;
        while let Some(batch) = batches.try_next().await? {
            checksum.add(&batch.columns()[..checked_columns], batch.num_rows());
            let fitted = fit_copied_rows(schema, contents, files, &batch)?;
            writer.write(fitted).await?;
            context.meter.advance(batch.num_rows()).await?;
        }
        drop(batches);
        writer.finish(sorted_files).await
    }

    /// Whether any of a group's new files lies in another partition than any of its old ones.
    fn moves_rows(&self, group: &RewriteGroup, new_files: &[ContentFile]) -> Result<bool> {
        let mut moves_rows = false;
        for old_file in &group.rewritten {
            let FilePartition {
                spec_id,
                values: partition,
            } = self.contents.partition(*old_file)?;
            moves_rows |= new_files
                .iter()
                .any(|file| file.spec_id != spec_id || file.partition != partition);
        }
        Ok(moves_rows)
    }

    fn operation(&self) -> Result<SnapshotOperation> {
        // Java looks for new position deletes only in other commits than a replace. A compaction
        // that runs meanwhile would miss these, and rely on the equality deletes that they take the
        // place of.
        if self.converts_equality_deletes()? {
            Ok(SnapshotOperation::Overwrite)
        } else {
            Ok(SnapshotOperation::Replace)
        }
    }
}

#[async_trait(?Send)]
impl FileTaskRunner for RewriteDataFilesTask {
    fn estimated_rows(&self) -> u64 {
        // A row is read, written and verified, and for a sort it is sampled first.
        let passes = if self.order.is_some() { 4 } else { 3 };
        passes * self.contents.record_count(self.rewritten_files())
            + 3 * self.contents.record_count(self.kept_files())
    }

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        let contents = &self.contents;
        let schema = schema_with_lineage(context.base)?;
        let started_ms = context.env.catalog_io.now_ms();
        // Rows from before an upgrade to version 3 get their ids from this commit.
        let has_row_ids = self
            .rewritten_files()
            .all(|file| contents.file(*file).first_row_id.is_some());
        let checked_columns = if has_row_ids {
            schema.fields.len()
        } else {
            context.base.schema()?.fields.len()
        };

        let mut added = Vec::new();
        let mut checksum = Checksum::default();
        let mut kept_positions = Vec::new();
        let mut moves_rows = false;
        for group in &self.groups {
            let data_files = self
                .rewrite_group(context, &schema, group, checked_columns, &mut checksum)
                .await?;
            moves_rows |= self.moves_rows(group, &data_files)?;
            added.extend(data_files);

            let kept = &group.repositioned;
            let live = live_positions(contents, kept, &context.meter).await?;
            added.extend(write_position_deletes(context, contents, kept, &live).await?);
            kept_positions.extend(live);
        }

        let mut update = SnapshotUpdate {
            operation: self.operation()?,
            start: Some(StartingSnapshot {
                contents: contents.clone(),
                check: ConflictCheck::Files { moves_rows },
            }),
            added,
            removed: self.rewritten_files().copied().collect(),
            kept_with_new_deletes: self.kept_files().copied().collect(),
            dangling_deletes: self.dangling_deletes.clone(),
            ..SnapshotUpdate::new(context.base)
        };

        let after = contents_after(context, &update).await?;
        let data_by_path: HashMap<_, _> = after
            .data_files()
            .iter()
            .map(|file| (after.file(*file).path, *file))
            .collect();
        let find = |path: &str| data_by_path.get(path).copied();
        let new_files =
            Vec::from_iter(update.added.iter().filter_map(|file| find(&file.file_path)));
        let checked_fields = &schema.fields[..checked_columns];
        verify_new_files(context, &after, &new_files, checked_fields, checksum).await?;
        let kept_paths = self.kept_files().map(|file| contents.file(*file).path);
        let kept_files = Vec::from_iter(kept_paths.filter_map(find));
        verify_kept_files(context, &after, &kept_files, &kept_positions).await?;

        update.report = Some(TaskReport::RewroteDataFiles {
            before: TableFiles::count(contents),
            predicted: self.predict_table_files()?,
            after: TableFiles::count(&after),
            rows: checksum.rows + kept_positions.iter().map(RoaringTreemap::len).sum::<u64>(),
            duration_ms: context.env.catalog_io.now_ms() - started_ms,
        });
        Ok(update)
    }
}

/// Fails unless the new files give, in these columns, the checksum of the old ones.
async fn verify_new_files(
    context: &TaskContext<'_>,
    after: &SnapshotContents,
    new_files: &[EntryId],
    fields: &[NestedField],
    expected: Checksum,
) -> Result<()> {
    let mut batches = after.scan(
        new_files,
        fields.to_vec(),
        Predicate::Unknown,
        DeleteHandling::Applied,
    )?;
    let mut found = Checksum::default();
    while let Some(batch) = batches.try_next().await? {
        found.add(batch.columns(), batch.num_rows());
        context.meter.advance(batch.num_rows()).await?;
    }

    if found.rows != expected.rows {
        return Err(verification_failed(format!(
            "the new files contain {}, but the old files contained {}",
            counted(found.rows, "row"),
            count(expected.rows)
        )));
    }
    if found != expected {
        return Err(verification_failed(
            "the rows in the new files have a different checksum than the rows in the old files"
                .to_owned(),
        ));
    }
    Ok(())
}

/// Fails unless the files that stay have the same live rows under their new deletes.
async fn verify_kept_files(
    context: &TaskContext<'_>,
    after: &SnapshotContents,
    kept_files: &[EntryId],
    expected: &[RoaringTreemap],
) -> Result<()> {
    if live_positions(after, kept_files, &context.meter).await? != expected {
        return Err(verification_failed(
            "the new position deletes leave different rows than the old deletes did".to_owned(),
        ));
    }
    Ok(())
}
