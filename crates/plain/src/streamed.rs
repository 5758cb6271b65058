//! Text of any length as rows. It is read once for its types, so that none rests on a sample, and then again.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray};
use futures::StreamExt;
use futures::stream::{self, LocalBoxStream};
use icesonde_format::schema::{NestedField, PrimitiveType, Schema};
use icesonde_format::value::Value;
use icesonde_scan::arrays::array_of;
use icesonde_storage::{Cause, FileType, Problem, Result, Storage};
use indexmap::IndexMap;

use crate::chunks::Chunks;
use crate::delimited::Blanks;
use crate::evidence::{Evidence, settle, unite};
use crate::folder::{self, Member};
use crate::infer::{Convention, read_as};
use crate::json_lines::Types;
use crate::wanted::{is_text, type_of};
use crate::{Text, check_size, delimited, json_lines, number};

pub struct TextTable {
    /// The files' columns, then the folders' keys.
    pub fields: Vec<NestedField>,
    pub notes: Vec<String>,
    file_type: FileType,
    members: Rc<[Member]>,
    rows_per_file: Vec<usize>,
    /// Of the CSV columns that are not text.
    conventions: HashMap<String, Convention>,
    /// For each file, by field id.
    folder_values: Vec<HashMap<i32, Value>>,
}

/// Rows that follow each other in one file.
pub struct TextRows {
    pub location: String,
    pub rows_before: usize,
    pub rows: usize,
    /// One for each field, in a type that may be narrower than the field's, or that shows a value to be unfit for it.
    pub columns: Vec<ArrayRef>,
}

/// How far the first reading has come, in bytes.
pub struct Surveyed {
    /// Since it was last told.
    pub stored: u64,
    /// In all.
    pub unpacked: u64,
}

impl TextTable {
    pub(crate) async fn survey(
        storage: Arc<dyn Storage>,
        file_type: FileType,
        members: Rc<[Member]>,
        wanted: &[NestedField],
        tell: impl AsyncFn(Surveyed) -> Result<()>,
    ) -> Result<Self> {
        let (mut chunks, mut rows_per_file) = (Chunks::of(storage, file_type, members.clone()), vec![0; members.len()]);
        let (mut fields, mut notes, mut unpacked) = (Vec::new(), Vec::new(), 0);
        let mut columns = IndexMap::<String, Evidence>::new();
        while let Some(chunk) = chunks.next().await? {
            let text = chunk.text(&members, rows_per_file[chunk.member]);
            rows_per_file[chunk.member] += if file_type == FileType::Csv {
                let cells = delimited::cells(&[text], Blanks::Kept)?;
                for (name, own) in &cells.columns {
                    let evidence = columns.entry(name.clone()).or_default();
                    if !is_text(type_of(wanted, name)) {
                        evidence.add(name, own, cells.spelling);
                    }
                }
                notes.extend(cells.notes);
                cells.rows_per_file[0]
            } else {
                let parsed = json_lines::parse(&[text], wanted, Types::Open)?;
                unite(&mut fields, parsed.columns.into_iter().map(|(field, _)| field).collect());
                parsed.rows_per_file[0]
            };
            check_size(Schema::of(fields.clone()).flatten().len() + columns.len(), 0)?;
            unpacked += text.text.len() as u64;
            tell(Surveyed { stored: std::mem::take(&mut chunks.bytes_read), unpacked }).await?;
        }
        let mut conventions = HashMap::new();
        for (name, evidence) in columns {
            let (convention, primitive) = evidence.verdict(&name, type_of(wanted, &name), &mut notes)?.unzip();
            fields.push(NestedField::optional(0, &name, primitive.unwrap_or(PrimitiveType::String)));
            conventions.extend(convention.map(|convention| (name, convention)));
        }
        if fields.is_empty() {
            return Err(json_lines::no_columns());
        }
        fields.iter_mut().for_each(|field| settle(&mut field.field_type, type_of(wanted, &field.name)));
        number(&mut fields, &mut 0);
        let folder_values = folder::add_keys(&folder::keys(&members, wanted)?, members.len(), &mut fields, &mut notes);
        Ok(Self { fields, notes, file_type, members, rows_per_file, conventions, folder_values })
    }

    pub fn row_count(&self) -> u64 {
        self.rows_per_file.iter().map(|rows| *rows as u64).sum()
    }

    pub fn rows(self: Rc<Self>, storage: Arc<dyn Storage>) -> LocalBoxStream<'static, Result<TextRows>> {
        let chunks = Chunks::of(storage, self.file_type, self.members.clone());
        let all = stream::try_unfold((self, chunks, 0), async |(table, mut chunks, rows_before)| {
            let Some(chunk) = chunks.next().await? else { return Ok(None) };
            let text = chunk.text(&table.members, rows_before);
            let rows = table.read(chunk.member, text).map_err(|problem| problem.or_in_file(text.location))?;
            let passed = rows_before + rows.rows;
            if chunk.is_last && passed != table.rows_per_file[chunk.member] {
                return Err(changed().in_file(text.location));
            }
            Ok(Some((rows, (table, chunks, if chunk.is_last { 0 } else { passed }))))
        });
        all.boxed_local()
    }

    fn read(&self, member: usize, text: Text) -> Result<TextRows> {
        let (mut found, rows): (HashMap<String, ArrayRef>, _) = if self.file_type == FileType::Csv {
            let cells = delimited::cells(&[text], Blanks::Kept)?;
            let typed = cells.columns.into_iter().map(|(name, cells)| {
                let array = read_as(&name, cells, self.conventions.get(&name).copied(), type_of(&self.fields, &name))?;
                Ok((name, array.ok_or_else(changed)?))
            });
            (typed.collect::<Result<_>>()?, cells.rows_per_file[0])
        } else {
            let parsed = json_lines::parse(&[text], &self.fields, Types::Open)?;
            (parsed.columns.into_iter().map(|(field, array)| (field.name, array)).collect(), parsed.rows_per_file[0])
        };
        let column = |field: &NestedField| match self.folder_values[member].get(&field.id) {
            Some(value) => array_of(field, &vec![value; rows]),
            None => Ok(found.remove(&field.name).unwrap_or_else(|| Arc::new(NullArray::new(rows)))),
        };
        let columns = self.fields.iter().map(column).collect::<Result<_>>()?;
        match found.is_empty() {
            true => Ok(TextRows { location: text.location.to_owned(), rows_before: text.rows_before, rows, columns }),
            false => Err(changed()),
        }
    }
}

fn changed() -> Problem {
    Problem::new(Cause::BadInput, "it has changed since the preview").remedy("Preview the change again.")
}
