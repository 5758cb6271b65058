//! Takes some rows out and puts others in, for an append, a delete, an update or an upsert.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::units::count;
use icesonde_core::{Problem, Result};
use icesonde_external::index_of_name;
use icesonde_spec::schema::Schema;
use icesonde_spec::writing::ContentFile;

use super::copied_rows::{fit_copied_rows, scan_for_copying, schema_with_lineage};
use super::matching_rows::MatchingRows;
use super::task::FileTaskRunner;
use crate::data::context::TaskContext;
use crate::data::ordered_writer::OrderedWriter;
use crate::data::partitioned_writer::PartitionedWriter;
use crate::data::position_deletes::write_position_deletes;
use crate::data::row_positions::{live_positions, positions_in_batch};
use crate::data::sort_keys::SortKeyEncoder;
use crate::data::source::{InputBatch, InputSource};
use crate::data::write_order::WriteOrder;
use crate::errors::{source_changed, unwritable};
use crate::snapshot_update::{
    ConflictCheck, SnapshotOperation, SnapshotUpdate, StartingSnapshot, content_size,
};
use crate::task_report::TaskReport;

/// How rows are taken out of a data file.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteMode {
    /// The file's other rows are copied into a new file.
    CopyOnWrite,
    /// The file stays, and gets a position delete file or a deletion vector.
    MergeOnRead,
}

impl WriteMode {
    /// The mode's value in a `write.*.mode` property.
    pub fn name(self) -> &'static str {
        match self {
            Self::CopyOnWrite => "copy-on-write",
            Self::MergeOnRead => "merge-on-read",
        }
    }

    /// Reads a mode's name in any letter case. An error names the property `write.<verb>.mode`.
    pub fn parse(name: &str, verb: &str) -> Result<Self> {
        let known = [Self::CopyOnWrite, Self::MergeOnRead]
            .into_iter()
            .find(|mode| mode.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            Problem::bad_input(format!("{name} is neither copy-on-write nor merge-on-read"))
                .with_remedy(format!(
                    "Choose one of those write modes, or correct write.{verb}.mode."
                ))
        })
    }
}

/// The rows that a change takes out, and how.
pub(crate) struct RowRemoval {
    pub matches: MatchingRows,
    pub mode: WriteMode,
}

/// Writes the data and delete files of a change to rows.
pub(crate) struct RowDeltaTask {
    /// The rows that go, or `None` for an append.
    pub removal: Option<RowRemoval>,
    /// The rows that come, matched to the table's columns by name. They may include `_row_id`.
    pub new_rows: Option<InputSource>,
}

#[async_trait(?Send)]
impl FileTaskRunner for RowDeltaTask {
    fn estimated_rows(&self) -> u64 {
        let removal = self.removal.as_ref();
        let old_rows = removal.map_or(0, |removal| removal.matches.rows_in_files());
        let new_rows = self.new_rows.as_ref().map_or(0, |source| source.rows);
        2 * (old_rows + new_rows)
    }

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        let base = context.base;
        let schema = if self.removal.is_some() {
            schema_with_lineage(base)?
        } else {
            base.schema()?.clone()
        };
        let columns = base.schema()?.flatten();
        let mut update = SnapshotUpdate {
            field_ids: columns.iter().map(|column| column.field.id).collect(),
            ..SnapshotUpdate::new(base)
        };

        let mut copied_by_spec = BTreeMap::new();
        let mut delete_files = Vec::new();
        if let Some(RowRemoval { matches, mode }) = &self.removal {
            update.start = Some(StartingSnapshot {
                contents: matches.contents.clone(),
                check: ConflictCheck::Rows(matches.predicate.clone()),
            });
            match mode {
                WriteMode::CopyOnWrite => {
                    copied_by_spec = matches.by_new_spec(base)?;
                    update.removed.clone_from(&matches.files);
                }
                WriteMode::MergeOnRead => {
                    delete_files = write_deletes(context, matches, &mut update).await?;
                }
            }
        }
        let data_files = self.write_data(context, &schema, &copied_by_spec).await?;

        let removes_rows = !update.removed.is_empty() || !update.kept_with_new_deletes.is_empty();
        update.operation = if !removes_rows {
            SnapshotOperation::Append
        } else if data_files.is_empty() {
            SnapshotOperation::Delete
        } else {
            SnapshotOperation::Overwrite
        };
        update.report = Some(TaskReport::RowDelta {
            data: data_files.iter().map(content_size).collect(),
            deletes: delete_files.iter().map(content_size).collect(),
            has_vectors: delete_files
                .iter()
                .any(|file| file.details.content_offset.is_some()),
            removed_files: update.removed.len() as u64,
        });
        update.added = [data_files, delete_files].concat();
        Ok(update)
    }
}

impl RowDeltaTask {
    /// Writes the copied rows in their own specs, and the new rows in the default spec.
    async fn write_data(
        &self,
        context: &TaskContext<'_>,
        schema: &Schema,
        copied_by_spec: &BTreeMap<i32, MatchingRows>,
    ) -> Result<Vec<ContentFile>> {
        let default_spec_id = context.base.metadata().default_spec_id;
        let mut spec_ids = BTreeSet::from_iter(copied_by_spec.keys().copied());
        if self.new_rows.is_some() {
            spec_ids.insert(default_spec_id);
        }

        let mut data_files = Vec::new();
        for spec_id in spec_ids {
            let rows = InsertedRows {
                copied: copied_by_spec.get(&spec_id),
                new: if spec_id == default_spec_id {
                    self.new_rows.as_ref()
                } else {
                    None
                },
            };
            data_files.extend(rows.write(context, schema, spec_id).await?);
        }
        Ok(data_files)
    }
}

/// Stores new deletes for the files that hold a match, and records those files in `update`.
///
/// A file with no row left is removed instead.
async fn write_deletes(
    context: &TaskContext<'_>,
    matches: &MatchingRows,
    update: &mut SnapshotUpdate,
) -> Result<Vec<ContentFile>> {
    let contents = &matches.contents;
    let live_before = live_positions(contents, &matches.files, &context.meter).await?;

    let mut live_after = Vec::new();
    for ((file, live), matching) in matches
        .files
        .iter()
        .zip(live_before)
        .zip(&matches.positions)
    {
        let remaining = live - matching;
        if remaining.is_empty() {
            update.removed.push(*file);
        } else {
            update.kept_with_new_deletes.push(*file);
            live_after.push(remaining);
        }
    }
    write_position_deletes(
        context,
        contents,
        &update.kept_with_new_deletes,
        &live_after,
    )
    .await
}

/// The rows for the new files of one partition spec.
struct InsertedRows<'a> {
    /// The files whose rows are copied, all but those that match.
    copied: Option<&'a MatchingRows>,
    new: Option<&'a InputSource>,
}

impl<'a> InsertedRows<'a> {
    /// Writes the rows, in the table's sort order if it has one.
    async fn write(
        &self,
        context: &TaskContext<'_>,
        schema: &'a Schema,
        spec_id: i32,
    ) -> Result<Vec<ContentFile>> {
        let order = WriteOrder::of_table(context.base.metadata());
        let target_size = context.base.version.target_file_size();
        let writer = PartitionedWriter::new(context, schema, spec_id, target_size)?;

        let mut encoder = None;
        if let Some(order) = &order {
            let max_rows = self.copied.map_or(0, MatchingRows::rows_in_files)
                + self.new.map_or(0, |source| source.rows);
            let batches = self.read(schema)?;
            let meter = &context.meter;
            let sampling = SortKeyEncoder::sample_rows(
                order,
                schema,
                &schema.fields,
                batches,
                max_rows,
                meter,
            );
            encoder = Some(sampling.await?);
        }

        let mut writer = OrderedWriter::new(writer, encoder);
        let mut batches = self.read(schema)?;
        while let Some(batch) = batches.try_next().await? {
            let rows = batch.num_rows();
            writer.write(batch).await?;
            context.meter.advance(rows).await?;
        }
        writer.finish(1).await
    }

    /// Reads the copied rows and then the new ones, fitted to `schema`.
    fn read(&self, schema: &'a Schema) -> Result<LocalBoxStream<'a, Result<RecordBatch>>> {
        let mut streams = Vec::new();
        if let Some(matches) = self.copied {
            streams.push(read_unmatched_rows(matches, schema)?);
        }
        if let Some(source) = self.new {
            streams.push(read_new_rows(source, schema));
        }
        Ok(stream::iter(streams).flatten().boxed_local())
    }
}

/// Reads the live rows that share a file with a match, and do not match themselves.
fn read_unmatched_rows<'a>(
    matches: &'a MatchingRows,
    schema: &'a Schema,
) -> Result<LocalBoxStream<'a, Result<RecordBatch>>> {
    let batches = scan_for_copying(schema, &matches.contents, &matches.files)?;
    let unmatched = batches.map(move |batch| {
        let batch = batch?;
        let stays: Vec<_> = positions_in_batch(&batch)
            .map(|row| !matches.positions[row.file].contains(row.position))
            .collect();
        let staying =
            filter_record_batch(&batch, &BooleanArray::from(stays)).map_err(unwritable)?;
        fit_copied_rows(schema, &matches.contents, &matches.files, &staying)
    });
    Ok(unmatched.boxed_local())
}

/// Reads a source's rows. It ends in an error if they are more or fewer than were previewed.
fn read_new_rows<'a>(
    source: &InputSource,
    schema: &Schema,
) -> LocalBoxStream<'a, Result<RecordBatch>> {
    let source_names = || source.fields.iter().map(|field| &field.name);
    let source_indices: Vec<_> = schema
        .fields
        .iter()
        .map(|field| index_of_name(source_names(), &field.name))
        .collect();
    let inputs = (source.fit_to(&schema.fields, &source_indices).read)();

    let previewed_rows = source.rows;
    let batches = stream::try_unfold((inputs, 0), move |(mut inputs, rows)| async move {
        match inputs.try_next().await? {
            Some(InputBatch { batch, .. }) => {
                let rows = rows + batch.num_rows() as u64;
                Ok(Some((batch, (inputs, rows))))
            }
            None if rows == previewed_rows => Ok(None),
            None => Err(source_changed(&format!("it now has {} rows", count(rows)))),
        }
    });
    batches.boxed_local()
}
