//! Puts the same rows into better files, one partition after another, and reads them back.

use std::collections::HashMap;

use async_trait::async_trait;
use futures::TryStreamExt;
use icesonde_core::Result;
use icesonde_core::amount::Amount;
use icesonde_core::units::{count, counted};
use icesonde_maintenance::rewrite_data_files::RewriteGroup;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::row_index_fields;
use icesonde_spec::schema::Schema;
use icesonde_spec::writing::ContentFile;
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use super::copied_rows::{refitted, with_lineage};
use super::dry_run::dry_run_commit;
use super::task::FileTaskRunner;
use crate::data::checksum::Checksum;
use crate::data::context::TaskContext;
use crate::data::partitioned_writer::PartitionedWriter;
use crate::data::sort_keys::SortKeyEncoder;
use crate::data::sorting::ExternalSorter;
use crate::data::write_order::WriteOrder;
use crate::data::{position_deletes, row_positions};
use crate::errors::verification_failed;
use crate::snapshot_update::{ConflictCheck, SnapshotOperation, SnapshotUpdate, obsolete_deletes};
use crate::task_report::{TableFiles, TaskReport};

pub struct RewriteDataFilesTask {
    pub contents: SnapshotContents,
    pub groups: Vec<RewriteGroup>,
    pub dangling: Vec<EntryId>,
    pub target: u64,
    pub order: Option<WriteOrder>,
}

impl RewriteDataFilesTask {
    fn rewritten(&self) -> impl Iterator<Item = &EntryId> + Clone {
        self.groups.iter().flat_map(|group| &group.rewritten)
    }

    fn repositioned(&self) -> impl Iterator<Item = &EntryId> + Clone {
        self.groups.iter().flat_map(|group| &group.repositioned)
    }

    /// Whether files that stay get position deletes in place of equality deletes.
    pub(crate) fn converts_equality_deletes(&self) -> Result<bool> {
        let deletes = self.contents.deletes_of(self.repositioned())?;
        Ok(deletes
            .iter()
            .any(|place| self.contents.file(*place).content == FileContent::EqualityDeletes))
    }

    /// Rows under equality deletes count as if they stayed, as only reading tells how many those are.
    pub(crate) fn outputs(&self, group: &RewriteGroup) -> Result<Amount> {
        let (contents, files) = (&self.contents, &group.rewritten);
        let deletes = contents.deletes_of(files)?;
        let deleted = contents.rows(
            deletes
                .iter()
                .filter(|place| contents.file(**place).content == FileContent::PositionDeletes),
        );
        let kept = 1.0 - (deleted as f64 / contents.rows(files).max(1) as f64).min(1.0);
        let bytes = (contents.amount(files).bytes as f64 * kept) as u64;
        Ok(Amount {
            files: bytes
                .div_ceil(self.target)
                .max(u64::from(!files.is_empty())),
            bytes,
        })
    }

    pub(crate) fn predicted(&self) -> Result<TableFiles> {
        let (contents, before) = (&self.contents, TableFiles::of(&self.contents));
        let (gone, new) = (
            contents.amount(self.rewritten()),
            self.groups
                .iter()
                .map(|group| self.outputs(group))
                .sum::<Result<Amount>>()?,
        );
        let spent = obsolete_deletes(
            contents,
            &self
                .rewritten()
                .chain(self.repositioned())
                .copied()
                .collect(),
            &self.dangling,
        )?;
        Ok(TableFiles {
            data: Amount {
                files: before.data.files - gone.files + new.files,
                bytes: before.data.bytes.saturating_sub(gone.bytes) + new.bytes,
            },
            delete_files: before.delete_files - spent.len() as u64
                + self.repositioned().count() as u64,
        })
    }

    /// The first `summed` columns of each row go into `checksum`.
    async fn rewrite(
        &self,
        context: &TaskContext<'_>,
        schema: &Schema,
        group: &RewriteGroup,
        summed: usize,
        checksum: &mut Checksum,
    ) -> Result<Vec<ContentFile>> {
        let (contents, files) = (&self.contents, &group.rewritten);
        let (mut sorter, mut outputs) = (None, 1);
        if let Some(order) = &self.order {
            let ordering =
                SortKeyEncoder::survey(order, schema, contents, files, &context.meter).await?;
            let kept = (ordering.live_rows as f64 / contents.rows(files).max(1) as f64).min(1.0);
            outputs = ((contents.amount(files).bytes as f64 * kept) as u64).div_ceil(self.target);
            sorter = Some(ExternalSorter::new(context, schema, ordering));
        }
        // The sorter cuts its own files.
        let mut sink = PartitionedWriter::new(
            context,
            schema,
            group.spec_id,
            self.target
                .saturating_mul(if sorter.is_some() { 2 } else { 1 }),
        )?;
        let mut batches = contents.scan(
            files,
            [&schema.fields[..], &row_index_fields()].concat(),
            Predicate::Unknown,
            DeleteHandling::Applied,
        )?;
        while let Some(batch) = batches.try_next().await? {
            checksum.add(&batch.columns()[..summed], batch.num_rows());
            let fitted = refitted(schema, contents, files, &batch)?;
            match &mut sorter {
                Some(sorter) => sorter.write(fitted).await?,
                None => sink.write(&fitted).await?,
            }
            context.meter.advance(batch.num_rows()).await?;
        }
        drop(batches);
        if let Some(sorter) = sorter {
            sorter.finish(&mut sink, outputs).await?;
        }
        let mut written = sink.finish().await?;
        let sort_order_id = self
            .order
            .as_ref()
            .and_then(|order| order.sort_order_id)
            .map(i64::from);
        written
            .iter_mut()
            .for_each(|file| file.details.sort_order_id = sort_order_id);
        Ok(written)
    }
}

#[async_trait(?Send)]
impl FileTaskRunner for RewriteDataFilesTask {
    fn estimated_rows(&self) -> u64 {
        (3 + u64::from(self.order.is_some())) * self.contents.rows(self.rewritten())
            + 3 * self.contents.rows(self.repositioned())
    }

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        let (contents, schema, started_ms) = (
            &self.contents,
            with_lineage(context.base)?,
            context.env.catalog_io.now_ms(),
        );
        // Rows from before an upgrade to version 3 get their ids from this commit.
        let has_ids = self
            .rewritten()
            .all(|place| contents.file(*place).first_row_id.is_some());
        let summed = if has_ids {
            schema.fields.len()
        } else {
            context.base.schema()?.fields.len()
        };
        let (mut update, mut checksum, mut live, mut moves_rows) = (
            SnapshotUpdate::new(context.base),
            Checksum::default(),
            Vec::new(),
            false,
        );
        for group in &self.groups {
            let written = self
                .rewrite(context, &schema, group, summed, &mut checksum)
                .await?;
            for place in &group.rewritten {
                let (spec_id, partition) = contents.partition(*place)?;
                moves_rows |= written
                    .iter()
                    .any(|file| file.spec_id != spec_id || file.partition != partition);
            }
            let own = row_positions::positions(
                contents,
                &group.repositioned,
                Predicate::Unknown,
                DeleteHandling::Applied,
                &context.meter,
            )
            .await?;
            update.added.extend(written.into_iter().chain(
                position_deletes::write(context, contents, &group.repositioned, &own).await?,
            ));
            live.extend(own);
        }
        let mut update = SnapshotUpdate {
            // Java looks for new position deletes only in other commits than a replace. A compaction that runs meanwhile
            // would miss these, and rely on the equality deletes that they take the place of.
            operation: if self.converts_equality_deletes()? {
                SnapshotOperation::Overwrite
            } else {
                SnapshotOperation::Replace
            },
            start: Some((contents.clone(), ConflictCheck::Files { moves_rows })),
            removed: self.rewritten().copied().collect(),
            masked: self.repositioned().copied().collect(),
            dangling: self.dangling.clone(),
            ..update
        };
        let after = dry_run_commit(context, &update).await?;
        verify(
            context,
            contents,
            &update,
            &after,
            (&Schema::of(schema.fields[..summed].to_vec()), checksum),
            &live,
        )
        .await?;
        update.report = Some(TaskReport::RewroteDataFiles {
            before: TableFiles::of(contents),
            predicted: self.predicted()?,
            after: TableFiles::of(&after),
            rows: checksum.rows + live.iter().map(RoaringTreemap::len).sum::<u64>(),
            duration_ms: context.env.catalog_io.now_ms() - started_ms,
        });
        Ok(update)
    }
}

/// That the new files hold the rows of the old ones, and that the masked ones keep the rows that are `live`.
async fn verify(
    context: &TaskContext<'_>,
    before: &SnapshotContents,
    update: &SnapshotUpdate,
    after: &SnapshotContents,
    (schema, expected): (&Schema, Checksum),
    live: &[RoaringTreemap],
) -> Result<()> {
    let by_path = HashMap::<_, _>::from_iter(
        after
            .data()
            .iter()
            .map(|place| (after.file(*place).path, *place)),
    );
    let new = Vec::from_iter(
        update
            .added
            .iter()
            .filter_map(|file| by_path.get(&*file.file_path).copied()),
    );
    let (mut batches, mut found) = (
        after.scan(
            &new,
            schema.fields.clone(),
            Predicate::Unknown,
            DeleteHandling::Applied,
        )?,
        Checksum::default(),
    );
    while let Some(batch) = batches.try_next().await? {
        found.add(batch.columns(), batch.num_rows());
        context.meter.advance(batch.num_rows()).await?;
    }
    if found.rows != expected.rows {
        return Err(verification_failed(format!(
            "the new files give {}, and the old ones gave {}",
            counted(found.rows, "row"),
            count(expected.rows)
        )));
    } else if found != expected {
        return Err(verification_failed(
            "the rows of the new files have another checksum than those of the old ones".to_owned(),
        ));
    }
    let masked = Vec::from_iter(
        update
            .masked
            .iter()
            .filter_map(|place| by_path.get(before.file(*place).path).copied()),
    );
    match row_positions::positions(
        after,
        &masked,
        Predicate::Unknown,
        DeleteHandling::Applied,
        &context.meter,
    )
    .await?
        == live
    {
        true => Ok(()),
        false => Err(verification_failed(
            "the new position deletes leave other rows than the old deletes did".to_owned(),
        )),
    }
}
