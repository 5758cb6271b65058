//! Takes some rows out and puts others in: an append, a delete, an update or an upsert.

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use async_trait::async_trait;
use futures::TryStreamExt;
use icesonde_format::predicate::Predicate;
use icesonde_format::reserved::{lineage_fields, row_index_fields};
use icesonde_format::schema::Schema;
use icesonde_format::writing::ContentFile;
use icesonde_insight::maintenance::{Contents, Deletes, Place};
use icesonde_protocol::diagnosis::{Amount, Block};
use icesonde_protocol::units::{count, counted};
use icesonde_storage::{Cause, Problem, Result};
use roaring::RoaringTreemap;

use super::Task;
use crate::base::Base;
use crate::data::fit::place_of;
use crate::data::sink::Sink;
use crate::data::source::{Source, Whence};
use crate::data::{Bench, masks, unwritable};
use crate::edit::{Edit, Guard, Operation};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    CopyOnWrite,
    MergeOnRead,
}

/// The live rows that go.
pub(crate) struct Matches {
    pub contents: Contents,
    /// It passes them all, and any other row that would have to go with them.
    pub predicate: Predicate,
    pub files: Vec<Place>,
    /// One for each file. None is empty.
    pub positions: Vec<RoaringTreemap>,
}

pub(crate) struct Alteration {
    pub matches: Option<(Matches, Mode)>,
    /// Matched to the table's columns by name. They may include `_row_id`.
    pub new_rows: Option<Source>,
}

impl Matches {
    pub fn new(contents: Contents, predicate: Predicate, files: &[Place], positions: Vec<RoaringTreemap>) -> Self {
        let (files, positions) = files.iter().copied().zip(positions).filter(|(_, own)| !own.is_empty()).unzip();
        Self { contents, predicate, files, positions }
    }

    pub fn rows(&self) -> u64 {
        self.positions.iter().map(RoaringTreemap::len).sum()
    }
}

/// The columns of a file into which rows are moved.
pub(crate) fn with_lineage(base: &Base) -> Result<Schema> {
    let lineage = lineage_fields().into_iter().filter(|_| base.metadata().format_version > 2);
    Ok(Schema::of(base.schema()?.fields.iter().cloned().chain(lineage).collect()))
}

/// A batch that a scan of `files` gave, with the columns of `schema` and then [`row_index_fields`], ready to be written.
pub(super) fn refitted(
    schema: &Schema,
    contents: &Contents,
    files: &[Place],
    batch: &RecordBatch,
) -> Result<RecordBatch> {
    let (file, passed) = masks::places(batch).next().unwrap_or_default();
    let whence = Whence { file: files.get(file).map(|file| contents.file(*file).path.to_owned()), passed };
    whence.fit(&schema.fields, batch.columns().iter().map(Some), batch.num_rows())
}

#[async_trait(?Send)]
impl Task for Alteration {
    fn effort(&self) -> u64 {
        let old = self.matches.as_ref().map_or(0, |(matches, _)| matches.contents.rows(&matches.files));
        2 * (old + self.new_rows.as_ref().map_or(0, |source| source.rows))
    }

    async fn perform(&self, bench: &Bench<'_>) -> Result<Edit> {
        let schema = if self.matches.is_some() { with_lineage(bench.base)? } else { bench.base.schema()?.clone() };
        let (mut sink, mut edit) =
            (Sink::new(bench, &schema, bench.base.version.target_size())?, Edit::new(bench.base));
        match &self.matches {
            Some((matches, Mode::CopyOnWrite)) => {
                copy_the_rest(bench, matches, &schema, &mut sink).await?;
                edit.removed.clone_from(&matches.files);
            }
            Some((matches, Mode::MergeOnRead)) => mask(bench, matches, &mut edit).await?,
            None => {}
        }
        if let Some(source) = &self.new_rows {
            pour(bench, source, &schema, &mut sink).await?;
        }
        let (data, deletes) = (sink.finish().await?, std::mem::take(&mut edit.added));
        edit.operation = match (edit.removed.is_empty() && edit.masked.is_empty(), data.is_empty()) {
            (true, _) => Operation::Append,
            (_, true) => Operation::Delete,
            _ => Operation::Overwrite,
        };
        edit.start = self.matches.as_ref().map(|(own, _)| (own.contents.clone(), Guard::Rows(own.predicate.clone())));
        edit.afterword = vec![Block::Text(outcome(&data, &deletes, edit.removed.len()))];
        edit.added = [data, deletes].concat();
        Ok(edit)
    }
}

async fn copy_the_rest(bench: &Bench<'_>, matches: &Matches, schema: &Schema, sink: &mut Sink<'_>) -> Result<()> {
    let Matches { contents, files, positions, .. } = matches;
    let mut batches = contents.scan(
        files,
        [&schema.fields[..], &row_index_fields()].concat(),
        Predicate::Unknown,
        Deletes::Applied,
    )?;
    while let Some(batch) = batches.try_next().await? {
        let stays = Vec::from_iter(masks::places(&batch).map(|(file, position)| !positions[file].contains(position)));
        let rest = filter_record_batch(&batch, &BooleanArray::from(stays)).map_err(unwritable)?;
        sink.write(&refitted(schema, contents, files, &rest)?).await?;
        bench.meter.advance(batch.num_rows()).await?;
    }
    Ok(())
}

/// A file with no row left is removed instead.
async fn mask(bench: &Bench<'_>, matches: &Matches, edit: &mut Edit) -> Result<()> {
    let Matches { contents, files, positions, .. } = matches;
    let (live, mut left) =
        (masks::positions(contents, files, Predicate::Unknown, Deletes::Applied, &bench.meter).await?, Vec::new());
    for ((file, live), gone) in files.iter().zip(live).zip(positions) {
        match live - gone {
            none if none.is_empty() => edit.removed.push(*file),
            some => {
                edit.masked.push(*file);
                left.push(some);
            }
        }
    }
    edit.added = masks::write(bench, contents, &edit.masked, &left).await?;
    Ok(())
}

async fn pour(bench: &Bench<'_>, source: &Source, schema: &Schema, sink: &mut Sink<'_>) -> Result<()> {
    let places = Vec::from_iter(
        schema.fields.iter().map(|field| place_of(source.fields.iter().map(|own| &own.name), &field.name)),
    );
    let (mut pieces, mut rows) = ((source.fitted(&schema.fields, &places).read)(), 0);
    while let Some(piece) = pieces.try_next().await? {
        rows += piece.batch.num_rows() as u64;
        sink.write(&piece.batch).await?;
        bench.meter.advance(piece.batch.num_rows()).await?;
    }
    if rows == source.rows { Ok(()) } else { Err(source_changed(&format!("it has {} rows now", count(rows)))) }
}

pub(crate) fn source_changed(how: &str) -> Problem {
    Problem::new(Cause::Conflict, format!("the source has changed since the preview: {how}"))
}

fn outcome(data: &[ContentFile], deletes: &[ContentFile], removed: usize) -> String {
    let amount = |files: &[ContentFile]| -> Amount {
        files.iter().map(|file| file.details.content_size_in_bytes.unwrap_or(file.file_size_in_bytes)).collect()
    };
    let noun = if deletes.iter().any(|file| file.details.content_offset.is_some()) {
        "deletion vector"
    } else {
        "position delete file"
    };
    let parts = [
        (!data.is_empty()).then(|| format!("Written: {}.", amount(data).text("data file"))),
        (!deletes.is_empty()).then(|| format!("Written: {}.", amount(deletes).text(noun))),
        (removed > 0).then(|| format!("Taken out of the table: {}.", counted(removed as u64, "data file"))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}
