//! Reads the rows of Avro files, which have no columns to skip and are fetched whole.

use std::iter::{from_fn, once};
use std::sync::Arc;

use futures::FutureExt;
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::avro_data::{AvroDataReader, NO_FIELD_ID};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value::Value;

use super::decoder::{DecodedBatch, FileDecoder, UNKNOWN_END};
use crate::arrays::{array_from_values, check_readable};
use crate::data_file::DataFile;
use crate::errors::format_problem;
use crate::file_schema::FileField;
use crate::read_request::{ReadRequest, RowChunks, Split};

/// Rows are gathered as single values, which take far more room than columns do.
const MAX_BATCH_VALUES: usize = 100_000;
/// A batch also ends once this much has been decoded for it.
const MAX_BATCH_BYTES: u64 = 4 << 20;

/// Describes fields that are in Iceberg's form already as a file's. [`NO_FIELD_ID`] becomes no id.
pub(super) fn file_fields(fields: &[NestedField]) -> Vec<FileField> {
    fields.iter().map(file_field).collect()
}

fn file_field(field: &NestedField) -> FileField {
    let name = &field.name;
    let id = (field.id != NO_FIELD_ID).then_some(field.id);
    match &field.field_type {
        Type::List(element) => FileField::list(name, id, file_field(element)),
        Type::Map(pair) => FileField::map(name, id, file_field(&pair[0]), file_field(&pair[1])),
        other => FileField::new(name, id, file_fields(other.children())),
    }
}

/// Returns the one split of an Avro file. Nothing is fetched until it runs.
pub(super) fn whole_file_split(
    storage: Arc<dyn Storage>,
    file: DataFile,
    request: ReadRequest,
) -> Split {
    Split {
        bytes: file.size.unwrap_or(0),
        run: read_file(storage, file, request).boxed_local(),
    }
}

async fn read_file(
    storage: Arc<dyn Storage>,
    file: DataFile,
    request: ReadRequest,
) -> Result<RowChunks> {
    let content = storage.read(&file.location).await?;
    let is_shorter_than_recorded = file
        .size
        .is_some_and(|recorded| (content.len() as u64) < recorded);
    let data =
        AvroDataReader::open(content).map_err(|error| format_problem(&file.location, error))?;

    let all_fields = data.fields();
    let stored = request.assign_ids(file_fields(&all_fields))?;
    let decoder = FileDecoder::for_top_level_fields(request, &stored)?;
    let mask = decoder.top_level_mask(&stored);
    let fields: Vec<_> = all_fields
        .into_iter()
        .zip(&mask)
        .filter_map(|(field, is_wanted)| is_wanted.then_some(field))
        .collect();
    fields.iter().try_for_each(check_readable)?;

    let mut reader = AvroBatchReader {
        file,
        data,
        is_shorter_than_recorded,
        mask,
        fields,
        batch_rows: (MAX_BATCH_VALUES / decoder.leaves.len().max(1)).max(1),
        rows_read: 0,
    };
    let batches = from_fn(move || reader.next_batch().transpose());
    Ok(decoder.chunks(Box::new(batches), once(0..UNKNOWN_END)))
}

struct AvroBatchReader {
    file: DataFile,
    data: AvroDataReader<bytes::Bytes>,
    is_shorter_than_recorded: bool,
    /// Whether each of the file's top-level fields is read.
    mask: Vec<bool>,
    /// The top-level fields that are read.
    fields: Vec<NestedField>,
    batch_rows: usize,
    rows_read: u64,
}

impl AvroBatchReader {
    fn next_batch(&mut self) -> Result<Option<DecodedBatch>> {
        let records = self.next_records()?;
        self.rows_read += records.len() as u64;
        if records.is_empty() {
            self.check_complete()?;
            return Ok(None);
        }

        let mut columns = Vec::with_capacity(self.fields.len());
        for (index, field) in self.fields.iter().enumerate() {
            let values: Vec<_> = records.iter().map(|record| &record[index]).collect();
            columns.push(array_from_values(field, &values)?);
        }
        Ok(Some(DecodedBatch {
            columns,
            rows: records.len(),
        }))
    }

    fn next_records(&mut self) -> Result<Vec<Vec<Value>>> {
        let byte_limit = self.data.bytes_read() + MAX_BATCH_BYTES;
        let mut records = Vec::new();
        while records.len() < self.batch_rows && self.data.bytes_read() < byte_limit {
            match self.data.next_record(&self.mask) {
                Ok(Some(record)) => records.push(record),
                Ok(None) => break,
                Err(error) => return Err(format_problem(&self.file.location, error)),
            }
        }
        Ok(records)
    }

    /// A file that was cut between two blocks still decodes, so only its recorded size shows that.
    fn check_complete(&self) -> Result<()> {
        let rows_read = self.rows_read;
        let may_lack_rows = self
            .file
            .record_count
            .is_none_or(|recorded| rows_read < recorded);
        if self.is_shorter_than_recorded && may_lack_rows {
            let detail =
                format!("the file is shorter than recorded, and ends after {rows_read} rows");
            return Err(Problem::new(Cause::Truncated, detail));
        }
        Ok(())
    }
}
