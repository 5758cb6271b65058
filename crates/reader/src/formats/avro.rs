//! Avro files, which have no columns to skip and are read whole.

use std::iter::once;
use std::sync::Arc;

use futures::FutureExt;
use icesonde_core::{Cause, Problem, Storage};
use icesonde_spec::avro_data::{AvroData, NO_ID};
use icesonde_spec::schema::{NestedField, Type};

use super::{DataFile, FileDecoder, ReadRequest, Split};
use crate::arrays::{array_of, check_readable};
use crate::file_schema::FileField;
use crate::problem;

/// Rows are gathered as single values, which take far more room than columns do.
const BATCH_VALUES: usize = 100_000;
const BATCH_BYTES: u64 = 4 << 20;

pub(super) fn stored(fields: &[NestedField]) -> Vec<FileField> {
    fn one(field: &NestedField) -> FileField {
        let (name, id) = (&field.name, Some(field.id).filter(|id| *id != NO_ID));
        match &field.field_type {
            Type::List(element) => FileField::list(name, id, one(element)),
            Type::Map(pair) => FileField::map(name, id, one(&pair[0]), one(&pair[1])),
            other => FileField::new(name, id, stored(other.children())),
        }
    }
    fields.iter().map(one).collect()
}

pub(super) fn split(storage: Arc<dyn Storage>, file: DataFile, request: ReadRequest) -> Split {
    let bytes = file.size.unwrap_or(0);
    let run = async move {
        let content = storage.read(&file.location).await?;
        let is_short = file
            .size
            .is_some_and(|recorded| (content.len() as u64) < recorded);
        let mut data = AvroData::open(content).map_err(|error| problem(&file.location, error))?;
        let fields = data.fields();
        let stored = request.identify(stored(&fields))?;
        let (decoder, wanted) = FileDecoder::by_top_level(request, &stored)?;
        let fields: Vec<_> = fields
            .into_iter()
            .zip(&wanted)
            .filter(|(_, is_wanted)| **is_wanted)
            .map(|(field, _)| field)
            .collect();
        fields.iter().try_for_each(check_readable)?;

        let (step, mut seen) = ((BATCH_VALUES / decoder.leaves.len().max(1)).max(1), 0);
        let mut next_batch = move || {
            let end = data.bytes_read() + BATCH_BYTES;
            let next =
                || (data.bytes_read() < end).then(|| data.next_record(&wanted).transpose())?;
            let records = std::iter::from_fn(next).take(step);
            let records = records
                .collect::<Result<Vec<_>, _>>()
                .map_err(|error| problem(&file.location, error))?;
            seen += records.len() as u64;
            match records.len() {
                // A file that was cut between two blocks still decodes.
                0 if is_short && file.record_count.is_none_or(|recorded| seen < recorded) => {
                    Err(Problem::new(
                        Cause::Truncated,
                        format!("it is shorter than recorded, and ends after {seen} rows"),
                    ))
                }
                0 => Ok(None),
                rows => {
                    let column = |(index, field)| {
                        array_of(
                            field,
                            &Vec::from_iter(records.iter().map(|record| &record[index])),
                        )
                    };
                    Ok(Some((
                        fields
                            .iter()
                            .enumerate()
                            .map(column)
                            .collect::<Result<_, _>>()?,
                        rows,
                    )))
                }
            }
        };
        Ok(decoder.chunks(
            Box::new(std::iter::from_fn(move || next_batch().transpose())),
            once(0..u64::MAX),
        ))
    };
    Split {
        bytes,
        run: run.boxed_local(),
    }
}
