//! Files in memory, read as a query reads them.

use std::sync::Arc;

use futures::executor::block_on;
use icesonde_core::{MemoryStorage, Result};
use icesonde_external::{CsvOptions, ExternalTable};
use icesonde_reader::FileEncoding;
use icesonde_reader::text::text;
use icesonde_spec::schema::NestedField;

pub fn open(location: &str, files: &[(&str, &[u8])]) -> Result<ExternalTable> {
    let storage = MemoryStorage::default();
    files
        .iter()
        .for_each(|(name, bytes)| storage.put(&format!("s3://b/{name}"), bytes.to_vec()));
    block_on(ExternalTable::open(
        Arc::new(storage),
        &format!("s3://b/{location}"),
    ))
}

/// The columns with their types, and then each row.
pub fn lines(table: &ExternalTable) -> Vec<String> {
    let header = table
        .fields
        .iter()
        .map(|field| format!("{} {}", field.name, field.field_type))
        .collect::<Vec<_>>()
        .join("|");
    let rows = table.files.iter().flat_map(|one| {
        let FileEncoding::Decoded(_, batch) = &one.file.encoding else {
            panic!("not text")
        };
        (0..batch.num_rows()).map(|row| {
            Vec::from_iter(
                batch
                    .columns()
                    .iter()
                    .map(|column| text(column, row).unwrap_or("∅".into())),
            )
            .join("|")
        })
    });
    std::iter::once(header).chain(rows).collect()
}

pub fn read(name: &str, content: &str) -> (Vec<String>, String) {
    let table = open(name, &[(name, content.as_bytes())]).unwrap();
    (lines(&table), table.notes.join(" "))
}

pub fn refusal(name: &str, content: &[u8]) -> String {
    open(name, &[(name, content)]).err().unwrap().to_string()
}

pub fn open_csv(
    content: &str,
    settings: &[(&str, &str)],
    types: &[NestedField],
) -> Result<ExternalTable> {
    let storage = MemoryStorage::default();
    storage.put("s3://b/a.dat", content.to_owned());
    let options = CsvOptions::parse(settings.iter().copied())?;
    block_on(ExternalTable::open_csv(
        Arc::new(storage),
        "s3://b/a.dat",
        options,
        types,
    ))
}
