//! Text of any length as rows. It is read once for its types, so that none rests on a sample, and then again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, StringArray};
use futures::stream::LocalBoxStream;
use futures::{StreamExt, stream};
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_reader::arrays::array_of;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};
use icesonde_spec::value::Value;
use indexmap::IndexMap;

use crate::chunks::{TextChunks, TextFiles};
use crate::inference::evidence::{TypeEvidence, finalize_type, widen_inferred};
use crate::inference::readings::{Convention, column, filled, read_as};
use crate::target_types::{is_text, type_of};
use crate::union::unite;
use crate::{TextPart, check_size, csv, folder, json_lines, number};

/// A folder's files tend to have the same notes.
const MAX_NOTES_ON_LINES: usize = 8;

pub struct TextTable {
    /// The files' columns, then the folders' keys.
    pub fields: Vec<NestedField>,
    pub notes: Vec<String>,
    files: TextFiles,
    rows_per_file: Vec<usize>,
    /// Of the CSV columns that are not text.
    conventions: HashMap<String, Convention>,
    /// For each file, by field id.
    folder_values: Vec<HashMap<i32, Value>>,
    /// CSV files that are in memory are split only once, and this holds them until their rows are first read.
    kept: RefCell<Vec<(TextPosition, Vec<CsvColumn>)>>,
}

/// Where some rows are.
#[derive(Clone, Copy)]
struct TextPosition {
    member: usize,
    rows_before: usize,
    rows: usize,
    is_last: bool,
}

struct CsvColumn {
    name: String,
    cells: StringArray,
    /// The cells' values, if the first reading has kept them.
    values: Option<(Convention, ArrayRef)>,
}

/// Rows that follow each other in one file.
pub struct TextRows {
    pub location: String,
    pub rows_before: usize,
    pub rows: usize,
    /// One for each field, in a type that may be narrower than the field's, or that shows a value to be unfit for it.
    pub columns: Vec<ArrayRef>,
    /// Whether they end their file.
    pub is_last: bool,
}

/// How far the first reading has come, in bytes.
pub struct InferenceProgress {
    /// Since it was last told.
    pub stored: u64,
    /// In all.
    pub unpacked: u64,
}

impl TextTable {
    /// The folders' keys are not yet among its fields.
    pub(crate) async fn survey(
        storage: Arc<dyn Storage>,
        mut files: TextFiles,
        wanted: &[NestedField],
        tell: impl AsyncFn(InferenceProgress) -> Result<()>,
    ) -> Result<Self> {
        let members = files.members.clone();
        let keys = folder::keys(&members, wanted)?;
        let is_key = |name: &String| keys.iter().any(|key| key.name.eq_ignore_ascii_case(name));
        files.given_names = wanted
            .iter()
            .map(|field| field.name.clone())
            .filter(|name| !is_key(name))
            .collect();
        let mut chunks = TextChunks::of(storage, files.clone());
        let mut rows_per_file = vec![0; members.len()];
        let (mut fields, mut notes, mut unpacked) = (Vec::new(), Vec::new(), 0);
        let mut kept = Vec::new();
        let mut columns = IndexMap::<String, TypeEvidence>::new();
        while let Some(chunk) = chunks.next().await? {
            let text = chunk.text(&members, rows_per_file[chunk.member]);
            rows_per_file[chunk.member] += if let Some(layout) = text.layout {
                let cells = csv::cells::cells(&text, layout)
                    .map_err(|problem| problem.in_file(text.location))?;
                let is_kept = members[chunk.member].content.is_some();
                let mut own = Vec::new();
                for (name, texts) in cells.columns {
                    let evidence = columns.entry(name.clone()).or_default();
                    let given = type_of(wanted, &name);
                    let reading = if is_text(given) {
                        None
                    } else {
                        evidence.add(&name, &texts, cells.spelling)
                    };
                    let values = match reading.filter(|_| is_kept && given.is_none()) {
                        Some((convention, reading)) => {
                            let is_filled = texts.iter().map(|cell| filled(cell).is_some());
                            Some((convention, column(&name, reading, is_filled)?.1))
                        }
                        None => None,
                    };
                    own.push(CsvColumn {
                        name,
                        cells: texts,
                        values,
                    });
                }
                kept.extend(
                    is_kept.then_some((TextPosition::of(chunk.member, &text, cells.rows), own)),
                );
                notes.extend(cells.notes);
                cells.rows
            } else {
                let parsed = json_lines::parse(&text, wanted)?;
                unite(
                    &mut fields,
                    parsed.columns.into_iter().map(|(field, _)| field).collect(),
                    widen_inferred,
                )?;
                parsed.rows
            };
            let held_rows = if kept.is_empty() {
                0
            } else {
                rows_per_file.iter().sum()
            };
            check_size(
                Schema::of(fields.clone()).flatten().len() + columns.len(),
                held_rows,
            )?;
            unpacked += text.text.len() as u64;
            tell(InferenceProgress {
                stored: std::mem::take(&mut chunks.bytes_read),
                unpacked,
            })
            .await?;
        }
        if notes.len() > MAX_NOTES_ON_LINES {
            let more = notes.drain(MAX_NOTES_ON_LINES - 1..).count();
            notes.push(format!(
                "There are {more} more notes on lines of these files."
            ));
        }
        let mut conventions = HashMap::new();
        for (name, evidence) in columns {
            let (convention, primitive) = evidence
                .verdict(&name, type_of(wanted, &name), &mut notes)?
                .unzip();
            fields.push(NestedField::optional(
                0,
                &name,
                primitive.unwrap_or(PrimitiveType::String),
            ));
            conventions.extend(convention.map(|convention| (name, convention)));
        }
        if fields.is_empty() {
            return Err(json_lines::no_columns());
        }
        fields
            .iter_mut()
            .for_each(|field| finalize_type(&mut field.field_type, type_of(wanted, &field.name)));
        number(&mut fields, &mut 0);
        let folder_values = vec![HashMap::new(); members.len()];
        Ok(Self {
            fields,
            notes,
            files,
            rows_per_file,
            conventions,
            folder_values,
            kept: RefCell::new(kept),
        })
    }

    pub(crate) fn with_folder_keys(mut self, wanted: &[NestedField]) -> Result<Self> {
        let keys = folder::keys(&self.files.members, wanted)?;
        self.folder_values = folder::add_keys(
            &keys,
            self.files.members.len(),
            &mut self.fields,
            &mut self.notes,
        );
        Ok(self)
    }

    pub fn row_count(&self) -> u64 {
        self.rows_per_file.iter().map(|rows| *rows as u64).sum()
    }

    pub fn rows(
        self: Rc<Self>,
        storage: Arc<dyn Storage>,
    ) -> LocalBoxStream<'static, Result<TextRows>> {
        let kept = self.kept.take();
        if !kept.is_empty() {
            return stream::iter(kept)
                .map(move |(place, columns)| self.arranged(place, self.typed(columns)?))
                .boxed_local();
        }
        let chunks = TextChunks::of(storage, self.files.clone());
        let all = stream::try_unfold(
            (self, chunks, 0),
            async |(table, mut chunks, rows_before)| {
                let Some(chunk) = chunks.next().await? else {
                    return Ok(None);
                };
                let text = chunk.text(&table.files.members, rows_before);
                let rows = table
                    .read(chunk.member, text)
                    .map_err(|problem| problem.or_in_file(text.location))?;
                let passed = rows_before + rows.rows;
                if chunk.is_last && passed != table.rows_per_file[chunk.member] {
                    return Err(changed().in_file(text.location));
                }
                Ok(Some((
                    rows,
                    (table, chunks, if chunk.is_last { 0 } else { passed }),
                )))
            },
        );
        all.boxed_local()
    }

    fn read(&self, member: usize, text: TextPart) -> Result<TextRows> {
        let Some(layout) = text.layout else {
            let parsed = json_lines::parse(&text, &self.fields)?;
            let found = parsed
                .columns
                .into_iter()
                .map(|(field, array)| (field.name, array))
                .collect();
            return self.arranged(TextPosition::of(member, &text, parsed.rows), found);
        };
        let cells = csv::cells::cells(&text, layout)?;
        let columns = cells.columns.into_iter().map(|(name, cells)| CsvColumn {
            name,
            cells,
            values: None,
        });
        self.arranged(
            TextPosition::of(member, &text, cells.rows),
            self.typed(columns.collect())?,
        )
    }

    fn typed(&self, columns: Vec<CsvColumn>) -> Result<HashMap<String, ArrayRef>> {
        let typed = |CsvColumn {
                         name,
                         cells,
                         values,
                     }| {
            let convention = self.conventions.get(&name).copied();
            let array = match values.filter(|(own, _)| Some(*own) == convention) {
                Some((_, array)) => array,
                None => read_as(&name, cells, convention, type_of(&self.fields, &name))?
                    .ok_or_else(changed)?,
            };
            Ok((name, array))
        };
        columns.into_iter().map(typed).collect()
    }

    /// Puts the columns that were `found` in the order of the fields, and adds the rest.
    fn arranged(
        &self,
        place: TextPosition,
        mut found: HashMap<String, ArrayRef>,
    ) -> Result<TextRows> {
        let TextPosition {
            member,
            rows_before,
            rows,
            is_last,
        } = place;
        let column = |field: &NestedField| match self.folder_values[member].get(&field.id) {
            Some(value) => array_of(field, &vec![value; rows]),
            None => Ok(found
                .remove(&field.name)
                .unwrap_or_else(|| Arc::new(NullArray::new(rows)))),
        };
        let columns = self.fields.iter().map(column).collect::<Result<_>>()?;
        if !found.is_empty() {
            return Err(changed());
        }
        Ok(TextRows {
            location: self.files.members[member].location.clone(),
            rows_before,
            rows,
            columns,
            is_last,
        })
    }
}

impl TextPosition {
    fn of(member: usize, text: &TextPart, rows: usize) -> Self {
        Self {
            member,
            rows_before: text.rows_before,
            rows,
            is_last: !text.has_more,
        }
    }
}

fn changed() -> Problem {
    Problem::new(Cause::BadInput, "it has changed since the preview")
        .remedy("Preview the change again.")
}
