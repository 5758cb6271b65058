//! Puts files in memory, and reads them as a query does.

use std::sync::Arc;

use futures::executor::block_on;
use icesonde_core::{MemoryStorage, Result};
use icesonde_external::{CsvOptions, ExternalTable};
use icesonde_reader::FileEncoding;
use icesonde_reader::text::value_text;
use icesonde_spec::schema::NestedField;

/// Opens `location` in a bucket that holds `files`, each given by its name and its bytes.
pub fn open(location: &str, files: &[(&str, &[u8])]) -> Result<ExternalTable> {
    let storage = MemoryStorage::default();
    for (name, bytes) in files {
        storage.put(&format!("s3://b/{name}"), bytes.to_vec());
    }
    block_on(ExternalTable::open(
        Arc::new(storage),
        &format!("s3://b/{location}"),
    ))
}

/// Returns a line of the columns with their types, and then a line for each row.
pub fn lines(table: &ExternalTable) -> Vec<String> {
    let columns: Vec<_> = table
        .fields
        .iter()
        .map(|field| format!("{} {}", field.name, field.field_type))
        .collect();
    let mut lines = vec![columns.join("|")];

    for external in &table.files {
        let FileEncoding::Decoded { batch, .. } = &external.file.encoding else {
            panic!("not text")
        };
        for row in 0..batch.num_rows() {
            let cells: Vec<_> = batch
                .columns()
                .iter()
                .map(|column| value_text(column, row).unwrap_or("∅".into()))
                .collect();
            lines.push(cells.join("|"));
        }
    }
    lines
}

/// What a query gets from one file.
pub struct ReadFile {
    /// The table, as [`lines`] writes it.
    pub rows: Vec<String>,
    /// All the table's notes, joined by spaces.
    pub notes: String,
}

/// Reads one file, which must be readable.
pub fn read(name: &str, content: &str) -> ReadFile {
    let table = open(name, &[(name, content.as_bytes())]).unwrap();
    ReadFile {
        rows: lines(&table),
        notes: table.notes.join(" "),
    }
}

/// Returns the message with which a file is refused.
pub fn refusal(name: &str, content: &[u8]) -> String {
    open(name, &[(name, content)]).err().unwrap().to_string()
}

/// Opens a file of no known extension as `read_csv` does.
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
