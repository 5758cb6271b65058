//! Gives the rows of text of any length.
//!
//! The text is read once for its types, so that none rests on a sample, and again for its rows.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray};
use futures::stream::LocalBoxStream;
use futures::{StreamExt, stream};
use icesonde_core::{Problem, Result, Storage};
use icesonde_reader::arrays::array_from_values;
use icesonde_spec::schema::NestedField;
use icesonde_spec::value::Value;

use crate::chunks::{TextChunk, TextChunks, TextFiles};
use crate::csv::cells::{NamedCells, read_cells};
use crate::inference::readings::parse_cells;
use crate::inference::typed_column::Convention;
use crate::json_lines::read_json_columns;
use crate::partition_keys::{add_key_columns, partition_keys};
use crate::target_types::type_by_name;
use crate::text_part::TextPart;
use crate::text_schema::{CsvChunk, CsvColumn, InferenceProgress, TextPosition, infer_schema};

/// CSV or JSON Lines files whose types have been inferred from all their rows.
pub struct TextTable {
    /// The union of the files' columns, and then the keys of their `key=value` folders.
    pub fields: Vec<NestedField>,
    /// What was skipped or could have been read in another way, as sentences for the user.
    pub notes: Vec<String>,
    source: TextFiles,
    rows_per_file: Vec<usize>,
    /// How the values are written in each CSV column that is not text, by its name.
    conventions: HashMap<String, Convention>,
    /// The values of the folders' keys for each file, by field id.
    folder_values: Vec<HashMap<i32, Value>>,
    /// CSV files that are in memory are split only once, and this holds them until their rows are
    /// first read.
    cached_chunks: RefCell<Vec<CsvChunk>>,
}

/// Rows that follow each other in one text file.
pub struct TextRows {
    /// Where storage has the file that the rows come from.
    pub location: String,
    /// How many rows of the file come before these, without a header.
    pub rows_before: usize,
    /// The number of rows, which is the length of each column and may be 0.
    pub rows: usize,
    /// An array for each of the table's fields. Its type may be narrower than the field's, or may
    /// show that a value does not fit the field, so it still has to be converted.
    pub columns: Vec<ArrayRef>,
    /// Whether the rows end their file.
    pub is_last: bool,
}

impl TextTable {
    /// Reads all of `source` to infer its types. The folders' keys are not yet among the fields.
    pub(crate) async fn infer(
        storage: Arc<dyn Storage>,
        mut source: TextFiles,
        wanted: &[NestedField],
        on_progress: impl AsyncFn(InferenceProgress) -> Result<()>,
    ) -> Result<Self> {
        let keys = partition_keys(&source.files, wanted)?;
        let is_key = |name: &String| keys.iter().any(|key| key.name.eq_ignore_ascii_case(name));
        source.given_names = wanted
            .iter()
            .map(|field| field.name.clone())
            .filter(|name| !is_key(name))
            .collect();

        let schema = infer_schema(storage, &source, wanted, on_progress).await?;
        Ok(Self {
            fields: schema.fields,
            notes: schema.notes,
            rows_per_file: schema.rows_per_file,
            conventions: schema.conventions,
            folder_values: vec![HashMap::new(); source.files.len()],
            cached_chunks: RefCell::new(schema.cached_chunks),
            source,
        })
    }

    /// Adds a column for each key of the files' folders. One that is a string in `wanted` keeps its
    /// text.
    pub(crate) fn with_partition_keys(mut self, wanted: &[NestedField]) -> Result<Self> {
        let files = &self.source.files;
        let keys = partition_keys(files, wanted)?;
        self.folder_values = add_key_columns(&keys, files.len(), &mut self.fields, &mut self.notes);
        Ok(self)
    }

    /// Returns the number of rows in all the files, as it was when their types were inferred.
    pub fn row_count(&self) -> u64 {
        self.rows_per_file.iter().map(|rows| *rows as u64).sum()
    }

    /// Reads the rows of all the files in order, a few megabytes at a time. It is an error if a
    /// file no longer has the columns or the number of rows that it had.
    pub fn rows(
        self: Rc<Self>,
        storage: Arc<dyn Storage>,
    ) -> LocalBoxStream<'static, Result<TextRows>> {
        let cached_chunks = self.cached_chunks.take();
        if !cached_chunks.is_empty() {
            return stream::iter(cached_chunks)
                .map(move |chunk| self.csv_rows(chunk))
                .boxed_local();
        }

        let chunks = TextChunks::new(storage, self.source.clone());
        let rows = stream::try_unfold(
            (self, chunks, 0),
            async |(table, mut chunks, rows_before)| {
                let Some(chunk) = chunks.next().await? else {
                    return Ok(None);
                };
                let rows = table.read_chunk(&chunk, rows_before)?;
                let rows_before_next = if chunk.is_last {
                    0
                } else {
                    rows_before + rows.rows
                };
                Ok(Some((rows, (table, chunks, rows_before_next))))
            },
        );
        rows.boxed_local()
    }

    fn read_chunk(&self, chunk: &TextChunk, rows_before: usize) -> Result<TextRows> {
        let part = chunk.as_part(&self.source.files, rows_before);
        let rows = self
            .parse_part(chunk.file_index, &part)
            .map_err(|problem| problem.or_in_file(part.location))?;
        if chunk.is_last && rows_before + rows.rows != self.rows_per_file[chunk.file_index] {
            return Err(changed_since_inference().in_file(part.location));
        }
        Ok(rows)
    }

    fn parse_part(&self, file_index: usize, part: &TextPart) -> Result<TextRows> {
        let Some(layout) = part.layout else {
            let json = read_json_columns(part, &self.fields)?;
            let arrays = json
                .columns
                .into_iter()
                .map(|column| (column.field.name, column.array));
            return self.in_field_order(
                TextPosition::new(file_index, part, json.rows),
                arrays.collect(),
            );
        };

        let csv = read_cells(part, layout)?;
        let unparsed = |NamedCells { name, cells }| CsvColumn {
            name,
            cells,
            parsed: None,
        };
        self.csv_rows(CsvChunk {
            position: TextPosition::new(file_index, part, csv.rows),
            columns: csv.columns.into_iter().map(unparsed).collect(),
        })
    }

    /// Parses each column under its convention, unless the first pass has done just that.
    fn csv_rows(&self, chunk: CsvChunk) -> Result<TextRows> {
        let mut arrays = HashMap::new();
        for CsvColumn {
            name,
            cells,
            parsed,
        } in chunk.columns
        {
            let convention = self.conventions.get(&name).copied();
            let array = match parsed {
                Some(parsed) if Some(parsed.convention) == convention => parsed.values,
                _ => parse_cells(&name, cells, convention, type_by_name(&self.fields, &name))?
                    .ok_or_else(changed_since_inference)?,
            };
            arrays.insert(name, array);
        }
        self.in_field_order(chunk.position, arrays)
    }

    /// Puts the arrays in the order of the fields, and adds the folders' values, and nulls for the
    /// columns that these rows lack.
    fn in_field_order(
        &self,
        position: TextPosition,
        mut arrays_by_name: HashMap<String, ArrayRef>,
    ) -> Result<TextRows> {
        let rows = position.rows;
        let folder_values = &self.folder_values[position.file_index];

        let mut columns = Vec::with_capacity(self.fields.len());
        for field in &self.fields {
            columns.push(match folder_values.get(&field.id) {
                Some(value) => array_from_values(field, &vec![value; rows])?,
                None => arrays_by_name
                    .remove(&field.name)
                    .unwrap_or_else(|| Arc::new(NullArray::new(rows))),
            });
        }
        if !arrays_by_name.is_empty() {
            return Err(changed_since_inference());
        }

        Ok(TextRows {
            location: self.source.files[position.file_index].location.clone(),
            rows_before: position.rows_before,
            rows,
            columns,
            is_last: position.is_last,
        })
    }
}

fn changed_since_inference() -> Problem {
    Problem::bad_input("the file has changed since the preview")
        .with_remedy("Preview the change again.")
}
