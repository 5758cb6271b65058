//! The first pass over text files, which reads every row to infer the columns and their types.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use icesonde_core::{Result, Storage};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};
use indexmap::IndexMap;

use crate::chunks::{TextChunk, TextChunks, TextFiles};
use crate::csv::cells::{NamedCells, read_cells};
use crate::csv::layout::CsvLayout;
use crate::folder::FolderFile;
use crate::inference::evidence::TypeEvidence;
use crate::inference::readings::parsed_cells_array;
use crate::inference::typed_column::Convention;
use crate::inference::widening::{finalize_type, widen_inferred};
use crate::json_lines::{no_columns, read_json_columns};
use crate::limits::check_size;
use crate::target_types::{is_text, type_by_name};
use crate::text_part::TextPart;
use crate::union::{assign_fresh_ids, unite};

/// A folder's files tend to have the same notes.
const MAX_NOTES_ON_LINES: usize = 8;

/// How far the inference of types has come through the text.
pub struct InferenceProgress {
    /// The bytes that have been read since the previous report, as they are stored.
    pub new_stored_bytes: u64,
    /// The bytes of text that have been read in all, unpacked and as UTF-8.
    pub total_unpacked_bytes: u64,
}

/// What the first pass has found.
pub(crate) struct TextSchema {
    /// The files' columns, numbered from 1.
    pub fields: Vec<NestedField>,
    pub notes: Vec<String>,
    pub rows_per_file: Vec<usize>,
    /// How the values are written in each CSV column that is not text, by its name.
    pub conventions: HashMap<String, Convention>,
    /// The chunks of CSV files that are in memory, so that those are split only once.
    pub cached_chunks: Vec<CsvChunk>,
}

/// Where the rows of a chunk are.
#[derive(Clone, Copy)]
pub(crate) struct TextPosition {
    pub file_index: usize,
    pub rows_before: usize,
    pub rows: usize,
    /// Whether the rows end their file.
    pub is_last: bool,
}

impl TextPosition {
    /// Locates a part of the file at `file_index`, which has been found to hold `rows` rows.
    pub(crate) fn new(file_index: usize, part: &TextPart, rows: usize) -> Self {
        Self {
            file_index,
            rows_before: part.rows_before,
            rows,
            is_last: !part.has_more,
        }
    }
}

/// A chunk of a CSV file that has been split into columns.
pub(crate) struct CsvChunk {
    pub position: TextPosition,
    pub columns: Vec<CsvColumn>,
}

/// One column of a chunk of a CSV file.
pub(crate) struct CsvColumn {
    pub name: String,
    pub cells: StringArray,
    /// The cells' values, if the first pass has kept them.
    pub parsed: Option<ParsedCells>,
}

/// The values of some cells under the convention that seemed right when they were read. Later
/// chunks may rule it out.
pub(crate) struct ParsedCells {
    pub convention: Convention,
    pub values: ArrayRef,
}

/// Reads all of `source`. A column takes its type from `wanted`, if it is there. `on_progress` is
/// called after each chunk, and its error stops the reading.
pub(crate) async fn infer_schema(
    storage: Arc<dyn Storage>,
    source: &TextFiles,
    wanted: &[NestedField],
    on_progress: impl AsyncFn(InferenceProgress) -> Result<()>,
) -> Result<TextSchema> {
    let mut inference = SchemaInference {
        files: &source.files,
        wanted,
        json_fields: Vec::new(),
        csv_evidence: IndexMap::new(),
        notes: Vec::new(),
        rows_per_file: vec![0; source.files.len()],
        cached_chunks: Vec::new(),
    };
    let mut chunks = TextChunks::new(storage, source.clone());
    let mut unpacked = 0;
    while let Some(chunk) = chunks.next().await? {
        inference.add_chunk(&chunk)?;
        unpacked += chunk.text.len() as u64;
        let stored = std::mem::take(&mut chunks.bytes_read);
        on_progress(InferenceProgress {
            new_stored_bytes: stored,
            total_unpacked_bytes: unpacked,
        })
        .await?;
    }
    inference.finish()
}

/// What the chunks so far have shown.
struct SchemaInference<'a> {
    files: &'a [FolderFile],
    wanted: &'a [NestedField],
    json_fields: Vec<NestedField>,
    /// The evidence for each CSV column by its name, in the order in which they were met.
    csv_evidence: IndexMap<String, TypeEvidence>,
    notes: Vec<String>,
    rows_per_file: Vec<usize>,
    cached_chunks: Vec<CsvChunk>,
}

impl SchemaInference<'_> {
    fn add_chunk(&mut self, chunk: &TextChunk) -> Result<()> {
        let part = chunk.as_part(self.files, self.rows_per_file[chunk.file_index]);
        let rows = match part.layout {
            Some(layout) => self.add_csv(chunk.file_index, &part, layout)?,
            None => self.add_json(&part)?,
        };
        self.rows_per_file[chunk.file_index] += rows;

        let json_columns = Schema::from_fields(self.json_fields.clone())
            .flatten()
            .len();
        let rows_in_memory = if self.cached_chunks.is_empty() {
            0
        } else {
            self.rows_per_file.iter().sum()
        };
        check_size(json_columns + self.csv_evidence.len(), rows_in_memory)
    }

    /// Returns the part's number of rows.
    fn add_csv(&mut self, file_index: usize, part: &TextPart, layout: &CsvLayout) -> Result<usize> {
        let csv = read_cells(part, layout).map_err(|problem| problem.in_file(part.location))?;
        let is_in_memory = self.files[file_index].content.is_some();

        let mut columns = Vec::new();
        for NamedCells { name, cells } in csv.columns {
            let evidence = self.csv_evidence.entry(name.clone()).or_default();
            let wanted_type = type_by_name(self.wanted, &name);
            let reading = if is_text(wanted_type) {
                None
            } else {
                evidence.add(&name, &cells, csv.spelling)
            };
            let parsed = match reading {
                Some(reading) if is_in_memory && wanted_type.is_none() => Some(ParsedCells {
                    convention: reading.convention,
                    values: parsed_cells_array(&name, &cells, reading.column)?,
                }),
                _ => None,
            };
            columns.push(CsvColumn {
                name,
                cells,
                parsed,
            });
        }

        if is_in_memory {
            let position = TextPosition::new(file_index, part, csv.rows);
            self.cached_chunks.push(CsvChunk { position, columns });
        }
        self.notes.extend(csv.notes);
        Ok(csv.rows)
    }

    /// Returns the part's number of rows.
    fn add_json(&mut self, part: &TextPart) -> Result<usize> {
        let json = read_json_columns(part, self.wanted)?;
        let fields = json
            .columns
            .into_iter()
            .map(|column| column.field)
            .collect();
        unite(&mut self.json_fields, fields, widen_inferred)?;
        Ok(json.rows)
    }

    fn finish(self) -> Result<TextSchema> {
        let mut notes = self.notes;
        if notes.len() > MAX_NOTES_ON_LINES {
            let more = notes.drain(MAX_NOTES_ON_LINES - 1..).count();
            notes.push(format!(
                "There are {more} more notes on lines of these files."
            ));
        }

        let mut fields = self.json_fields;
        let mut conventions = HashMap::new();
        for (name, evidence) in self.csv_evidence {
            let wanted_type = type_by_name(self.wanted, &name);
            match evidence.choose_type(&name, wanted_type, &mut notes)? {
                Some(chosen) => {
                    fields.push(NestedField::optional(0, &name, chosen.primitive));
                    conventions.insert(name, chosen.convention);
                }
                None => fields.push(NestedField::optional(0, &name, PrimitiveType::String)),
            }
        }
        if fields.is_empty() {
            return Err(no_columns());
        }

        for field in &mut fields {
            finalize_type(
                &mut field.field_type,
                type_by_name(self.wanted, &field.name),
            );
        }
        assign_fresh_ids(&mut fields, &mut 0);
        Ok(TextSchema {
            fields,
            notes,
            rows_per_file: self.rows_per_file,
            conventions,
            cached_chunks: self.cached_chunks,
        })
    }
}
