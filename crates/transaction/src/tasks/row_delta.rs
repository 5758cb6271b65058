//! Takes some rows out and puts others in: an append, a delete, an update or an upsert.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::units::count;
use icesonde_core::{Problem, Result};
use icesonde_external::convert::place_of;
use icesonde_scan::contents::DeleteHandling;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::row_index_fields;
use icesonde_spec::schema::Schema;
use icesonde_spec::writing::ContentFile;

use super::copied_rows::{refitted, with_lineage};
use super::matching_rows::MatchingRows;
use super::task::FileTaskRunner;
use crate::data::context::TaskContext;
use crate::data::partitioned_writer::PartitionedWriter;
use crate::data::sort_keys::SortKeyEncoder;
use crate::data::sorting::ExternalSorter;
use crate::data::source::{InputBatch, InputSource};
use crate::data::write_order::WriteOrder;
use crate::data::{position_deletes, row_positions};
use crate::errors::{source_changed, unwritable};
use crate::snapshot_update::{ConflictCheck, SnapshotOperation, SnapshotUpdate};
use crate::task_report::TaskReport;

#[derive(Clone, Copy, PartialEq)]
pub enum WriteMode {
    CopyOnWrite,
    MergeOnRead,
}

pub struct RowDeltaTask {
    pub matches: Option<(MatchingRows, WriteMode)>,
    /// Matched to the table's columns by name. They may include `_row_id`.
    pub new_rows: Option<InputSource>,
}

#[async_trait(?Send)]
impl FileTaskRunner for RowDeltaTask {
    fn estimated_rows(&self) -> u64 {
        let old = self
            .matches
            .as_ref()
            .map_or(0, |(matches, _)| matches.contents.rows(&matches.files));
        2 * (old + self.new_rows.as_ref().map_or(0, |source| source.rows))
    }

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        let schema = if self.matches.is_some() {
            with_lineage(context.base)?
        } else {
            context.base.schema()?.clone()
        };
        let mut update = SnapshotUpdate::new(context.base);
        update.field_ids = context
            .base
            .schema()?
            .flatten()
            .iter()
            .map(|one| one.field.id)
            .collect();
        let mut copied = BTreeMap::new();
        match &self.matches {
            Some((matches, WriteMode::CopyOnWrite)) => {
                copied = matches.by_new_spec(context.base)?;
                update.removed.clone_from(&matches.files);
            }
            Some((matches, WriteMode::MergeOnRead)) => mask(context, matches, &mut update).await?,
            None => {}
        }
        let (default_spec, mut data) = (context.base.metadata().default_spec_id, Vec::new());
        let new_specs = copied
            .keys()
            .copied()
            .chain(self.new_rows.as_ref().map(|_| default_spec));
        for spec_id in BTreeSet::from_iter(new_specs) {
            let rows = InsertedRows {
                copied: copied.get(&spec_id),
                new: self.new_rows.as_ref().filter(|_| spec_id == default_spec),
            };
            data.extend(rows.write(context, &schema, spec_id).await?);
        }
        let deletes = std::mem::take(&mut update.added);
        update.operation = match (
            update.removed.is_empty() && update.masked.is_empty(),
            data.is_empty(),
        ) {
            (true, _) => SnapshotOperation::Append,
            (_, true) => SnapshotOperation::Delete,
            _ => SnapshotOperation::Overwrite,
        };
        update.start = self.matches.as_ref().map(|(own, _)| {
            (
                own.contents.clone(),
                ConflictCheck::Rows(own.predicate.clone()),
            )
        });
        update.report = Some(report(&data, &deletes, update.removed.len()));
        update.added = [data, deletes].concat();
        Ok(update)
    }
}

/// The rows for the new files of one partition spec.
struct InsertedRows<'a> {
    /// The files whose rows are copied, all but those that match.
    copied: Option<&'a MatchingRows>,
    new: Option<&'a InputSource>,
}

impl<'a> InsertedRows<'a> {
    /// In the table's sort order, if it has one.
    async fn write(
        &self,
        context: &TaskContext<'_>,
        schema: &'a Schema,
        spec_id: i32,
    ) -> Result<Vec<ContentFile>> {
        let order = WriteOrder::of_table(context.base.metadata());
        let mut sink =
            PartitionedWriter::new(context, schema, spec_id, context.base.version.target_size())?;
        let mut sorter = None;
        if let Some(order) = &order {
            let most = self.copied.map_or(0, |own| own.contents.rows(&own.files))
                + self.new.map_or(0, |source| source.rows);
            let ordering = SortKeyEncoder::of_rows(
                order,
                schema,
                (&schema.fields, self.read(schema)?),
                most,
                &context.meter,
            )
            .await?;
            sorter = Some(ExternalSorter::new(context, schema, ordering));
        }
        let mut batches = self.read(schema)?;
        while let Some(batch) = batches.try_next().await? {
            let rows = batch.num_rows();
            match &mut sorter {
                Some(sorter) => sorter.write(batch).await?,
                None => sink.write(&batch).await?,
            }
            context.meter.advance(rows).await?;
        }
        if let Some(sorter) = sorter {
            sorter.finish(&mut sink, 1).await?;
        }
        let mut written = sink.finish().await?;
        let sort_order_id = order
            .as_ref()
            .and_then(|order| order.sort_order_id)
            .map(i64::from);
        written
            .iter_mut()
            .for_each(|file| file.details.sort_order_id = sort_order_id);
        Ok(written)
    }

    fn read(&self, schema: &'a Schema) -> Result<LocalBoxStream<'a, Result<RecordBatch>>> {
        let copied = self
            .copied
            .map(|matches| the_rest(matches, schema))
            .transpose()?;
        let new = self.new.map(|source| all_of(source, schema));
        Ok(stream::iter(copied.into_iter().chain(new))
            .flatten()
            .boxed_local())
    }
}

fn the_rest<'a>(
    matches: &'a MatchingRows,
    schema: &'a Schema,
) -> Result<LocalBoxStream<'a, Result<RecordBatch>>> {
    let MatchingRows {
        contents,
        files,
        positions,
        ..
    } = matches;
    let columns = [&schema.fields[..], &row_index_fields()].concat();
    let batches = contents
        .scan(files, columns, Predicate::Unknown, DeleteHandling::Applied)?
        .map(move |batch| {
            let batch = batch?;
            let stays = Vec::from_iter(
                row_positions::places(&batch)
                    .map(|(file, position)| !positions[file].contains(position)),
            );
            let rest =
                filter_record_batch(&batch, &BooleanArray::from(stays)).map_err(unwritable)?;
            refitted(schema, contents, files, &rest)
        });
    Ok(batches.boxed_local())
}

/// It ends in an error if there are other rows than were previewed.
fn all_of<'a>(source: &InputSource, schema: &Schema) -> LocalBoxStream<'a, Result<RecordBatch>> {
    let names = || source.fields.iter().map(|own| &own.name);
    let places = Vec::from_iter(
        schema
            .fields
            .iter()
            .map(|field| place_of(names(), &field.name)),
    );
    let (pieces, expected) = ((source.fitted(&schema.fields, &places).read)(), source.rows);
    let batches = stream::try_unfold((pieces, 0), move |(mut pieces, rows)| async move {
        match pieces.try_next().await? {
            Some(InputBatch { batch, .. }) => {
                let rows = rows + batch.num_rows() as u64;
                Ok(Some((batch, (pieces, rows))))
            }
            None if rows == expected => Ok(None),
            None => Err(source_changed(&format!("it has {} rows now", count(rows)))),
        }
    });
    batches.boxed_local()
}

/// A file with no row left is removed instead.
async fn mask(
    context: &TaskContext<'_>,
    matches: &MatchingRows,
    update: &mut SnapshotUpdate,
) -> Result<()> {
    let MatchingRows {
        contents,
        files,
        positions,
        ..
    } = matches;
    let (live, mut left) = (
        row_positions::positions(
            contents,
            files,
            Predicate::Unknown,
            DeleteHandling::Applied,
            &context.meter,
        )
        .await?,
        Vec::new(),
    );
    for ((file, live), gone) in files.iter().zip(live).zip(positions) {
        match live - gone {
            none if none.is_empty() => update.removed.push(*file),
            some => {
                update.masked.push(*file);
                left.push(some);
            }
        }
    }
    update.added = position_deletes::write(context, contents, &update.masked, &left).await?;
    Ok(())
}

fn report(data: &[ContentFile], deletes: &[ContentFile], removed: usize) -> TaskReport {
    let size = |file: &ContentFile| {
        file.details
            .content_size_in_bytes
            .unwrap_or(file.file_size_in_bytes)
    };
    TaskReport::RowDelta {
        data: data.iter().map(size).collect(),
        deletes: deletes.iter().map(size).collect(),
        has_vectors: deletes
            .iter()
            .any(|file| file.details.content_offset.is_some()),
        removed_files: removed as u64,
    }
}

impl WriteMode {
    /// Its value in a `write.*.mode` property.
    pub fn name(self) -> &'static str {
        match self {
            Self::CopyOnWrite => "copy-on-write",
            Self::MergeOnRead => "merge-on-read",
        }
    }

    /// Reads its name in any letter case. `verb` is that of the `write.*.mode` property that an error names.
    pub fn parse(name: &str, verb: &str) -> Result<Self> {
        let known = [Self::CopyOnWrite, Self::MergeOnRead]
            .into_iter()
            .find(|mode| mode.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            Problem::bad_input(format!("{name} is neither copy-on-write nor merge-on-read"))
                .remedy(format!("Choose one, or correct write.{verb}.mode."))
        })
    }
}
