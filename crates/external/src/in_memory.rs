//! Text files as rows in memory, for a query. They get their types as an import's do.

use std::rc::Rc;
use std::sync::Arc;

use arrow::compute::concat_batches;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_reader::arrays::{arrow_schema, batch_of};
use icesonde_reader::{DataFile, FileEncoding};
use icesonde_spec::schema::{NestedField, Schema};

use crate::chunks::TextFiles;
use crate::convert::{ConversionFailure, fit};
use crate::folder::FolderFile;
use crate::{
    InferenceProgress, MAX_TEXT_BYTES, READS_IN_FLIGHT, Read, TextRows, TextTable, check_size,
};

/// A column takes its type from `wanted`, if it is there.
pub(crate) async fn read(
    storage: Arc<dyn Storage>,
    files: TextFiles,
    wanted: &[NestedField],
) -> Result<Read> {
    check_bytes(
        files
            .members
            .iter()
            .filter_map(|one| one.size)
            .fold(0, u64::saturating_add),
    )?;
    let files = TextFiles {
        members: fetch(&*storage, &files.members).await?,
        ..files
    };
    let check = async |InferenceProgress { unpacked, .. }| check_bytes(unpacked);
    let table = Rc::new(TextTable::survey(storage.clone(), files, wanted, check).await?);
    check_size(
        Schema::of(table.fields.clone()).flatten().len(),
        table.row_count() as usize,
    )?;

    let schema = arrow_schema(&table.fields);
    let fields: Rc<[NestedField]> = table.fields[..].into();
    let mut parts = table.clone().rows(storage);
    let (mut files, mut batches) = (Vec::new(), Vec::new());
    while let Some(TextRows {
        location,
        rows_before,
        rows,
        columns,
        is_last,
    }) = parts.try_next().await?
    {
        let fitted = fields
            .iter()
            .zip(&columns)
            .map(|(field, column)| fit(field, Some(column), rows));
        let fitted = fitted.collect::<std::result::Result<_, _>>();
        let fitted = fitted.map_err(|misfit| unfit(misfit, rows_before).in_file(&location))?;
        batches.push(batch_of(schema.clone(), fitted, rows)?);
        if is_last {
            let all =
                concat_batches(&schema, &std::mem::take(&mut batches)).map_err(|_| too_large())?;
            let record_count = Some(all.num_rows() as u64);
            let encoding = FileEncoding::Decoded(fields.clone(), all);
            files.push(DataFile {
                location,
                encoding,
                size: Some(0),
                record_count,
            });
        }
    }
    Ok((table.fields.clone(), files, table.notes.clone()))
}

/// Whole, so that a server need not give ranges, and no file is fetched twice.
async fn fetch(storage: &dyn Storage, members: &[FolderFile]) -> Result<Rc<[FolderFile]>> {
    let mut reads = stream::iter(members)
        .map(async |one| Result::Ok((one, storage.read(&one.location).await?)))
        .buffered(READS_IN_FLIGHT);
    let (mut fetched, mut total) = (Vec::new(), 0);
    while let Some((member, bytes)) = reads.try_next().await? {
        total += bytes.len() as u64;
        check_bytes(total)?;
        fetched.push(FolderFile {
            size: Some(bytes.len() as u64),
            content: Some(bytes),
            ..member.clone()
        });
    }
    Ok(fetched.into())
}

fn check_bytes(bytes: u64) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        Err(too_large())
    } else {
        Ok(())
    }
}

fn too_large() -> Problem {
    Problem::new(
        Cause::TooLarge,
        format!(
            "CSV and JSON Lines are limited to {} MiB",
            MAX_TEXT_BYTES >> 20
        ),
    )
    .remedy("Name fewer files, or convert them to Parquet.")
}

fn unfit(
    ConversionFailure {
        row,
        column,
        reason,
    }: ConversionFailure,
    rows_before: usize,
) -> Problem {
    Problem::new(
        Cause::BadInput,
        format!("row {}, column {column}: {reason}", rows_before + row + 1),
    )
    .remedy(
        "Rows count from 1, without a header. Correct the value, or give the column another type.",
    )
}
