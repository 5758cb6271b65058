//! Reads text files into memory for a query. They get their types as an import's files do.

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::compute::concat_batches;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_reader::arrays::{arrow_schema, record_batch};
use icesonde_reader::{DataFile, FileEncoding};
use icesonde_spec::schema::{NestedField, Schema};

use crate::chunks::TextFiles;
use crate::convert::{ConversionFailure, convert_column};
use crate::file_set::FileSet;
use crate::folder::{FolderFile, total_size};
use crate::limits::{MAX_TEXT_BYTES, READS_IN_FLIGHT, check_size};
use crate::text_schema::InferenceProgress;
use crate::text_table::{TextRows, TextTable};

/// Decodes each file to one batch. A column takes its type from `wanted`, if it is there. It is an
/// error if the text is past [`MAX_TEXT_BYTES`], or if a value does not fit its column's type.
pub(crate) async fn read_into_memory(
    storage: Arc<dyn Storage>,
    mut source: TextFiles,
    wanted: &[NestedField],
) -> Result<FileSet> {
    check_bytes(total_size(&source.files))?;
    source.files = fetch_whole_files(&*storage, &source.files).await?;

    let check_unpacked =
        async |progress: InferenceProgress| check_bytes(progress.total_unpacked_bytes);
    let table = Rc::new(TextTable::infer(storage.clone(), source, wanted, check_unpacked).await?);
    let column_count = Schema::from_fields(table.fields.clone()).flatten().len();
    check_size(column_count, table.row_count() as usize)?;

    let schema = arrow_schema(&table.fields);
    let fields: Rc<[NestedField]> = table.fields[..].into();
    let mut parts = table.clone().rows(storage);
    let mut files = Vec::new();
    let mut file_batches = Vec::new();
    while let Some(part) = parts.try_next().await? {
        let columns = convert_columns(&fields, &part)?;
        file_batches.push(record_batch(schema.clone(), columns, part.rows)?);
        if part.is_last {
            let batch = concat_batches(&schema, &file_batches)
                .map_err(|error| too_large().caused_by(error))?;
            file_batches.clear();
            files.push(DataFile {
                location: part.location,
                size: Some(0),
                record_count: Some(batch.num_rows() as u64),
                encoding: FileEncoding::Decoded {
                    fields: fields.clone(),
                    batch,
                },
            });
        }
    }

    Ok(FileSet {
        fields: table.fields.clone(),
        files,
        notes: table.notes.clone(),
    })
}

/// The files are fetched whole, so that a server need not give ranges, and none is fetched twice.
async fn fetch_whole_files(
    storage: &dyn Storage,
    files: &[FolderFile],
) -> Result<Rc<[FolderFile]>> {
    let mut reads = stream::iter(files)
        .map(async |file| Result::Ok((file, storage.read(&file.location).await?)))
        .buffered(READS_IN_FLIGHT);

    let mut fetched = Vec::new();
    let mut total_bytes = 0;
    while let Some((file, bytes)) = reads.try_next().await? {
        total_bytes += bytes.len() as u64;
        check_bytes(total_bytes)?;
        fetched.push(FolderFile {
            size: Some(bytes.len() as u64),
            content: Some(bytes),
            ..file.clone()
        });
    }
    Ok(fetched.into())
}

fn convert_columns(fields: &[NestedField], part: &TextRows) -> Result<Vec<ArrayRef>> {
    fields
        .iter()
        .zip(&part.columns)
        .map(|(field, column)| {
            convert_column(field, Some(column), part.rows)
                .map_err(|failure| conversion_problem(failure, part))
        })
        .collect()
}

fn conversion_problem(failure: ConversionFailure, part: &TextRows) -> Problem {
    let ConversionFailure {
        row,
        column,
        reason,
    } = failure;
    let row_number = part.rows_before + row + 1;
    Problem::bad_input(format!("row {row_number}, column {column}: {reason}"))
        .in_file(&part.location)
        .with_remedy(
            "Rows count from 1, without a header. Correct the value, or give the column another \
             type.",
        )
}

fn check_bytes(bytes: u64) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        return Err(too_large());
    }
    Ok(())
}

fn too_large() -> Problem {
    let detail = format!(
        "CSV and JSON Lines are limited to {} MiB",
        MAX_TEXT_BYTES >> 20
    );
    Problem::new(Cause::TooLarge, detail)
        .with_remedy("Name fewer files, or convert the files to Parquet.")
}
