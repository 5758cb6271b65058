//! The rows that a condition finds, and what an update makes of them.
//!
//! Comparisons of columns with values, and plain values, are worked out here. All else goes to the SQL engine.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, Problem, Result};
use icesonde_insight::maintenance::{Contents, Deletes, Place};
use icesonde_protocol::change::{PINNED, Query};
use icesonde_protocol::diagnosis::Block;
use icesonde_protocol::quoting::quoted;
use icesonde_protocol::scan::Version;
use icesonde_protocol::units::shorten;
use icesonde_reader::arrays::batch_of;
use icesonde_spec::predicate::{Predicate, Purpose};
use icesonde_spec::reserved::{lineage_fields, row_place_fields};
use icesonde_spec::schema::NestedField;
use roaring::RoaringTreemap;
use sqlparser::tokenizer::Token;

use super::{Setting, missing};
use crate::base::Base;
use crate::data::fit::{fit, place_of};
use crate::data::source::{Piece, Source, Whence};
use crate::data::{Meter, masks, unwritable};
use crate::tasks::alteration::Matches;
use crate::words::{Words, tokens};
use crate::{bad_input, refused};

pub(super) struct Condition {
    pub sql: String,
    pruning: Predicate,
    /// If it can be tested without the SQL engine.
    exact: Option<Predicate>,
}

pub(super) struct Found {
    pub matches: Matches,
    /// For an update, the rows as they will be, with their row ids.
    pub changed: Option<Source>,
    /// On how the tables and files of its subqueries were read.
    pub notes: Vec<String>,
}

pub(super) struct Assignment {
    /// Among the table's columns.
    pub place: usize,
    pub sql: String,
    /// One row, if it is a plain value.
    value: Option<ArrayRef>,
}

pub(super) fn alias<'a>(setting: Setting<'a>) -> &'a str {
    setting.options().text("as").unwrap_or("t")
}

/// Without the table's name before its columns, unless a subquery or a struct of that name needs it.
fn expression(setting: Setting, base: &Base, text: &str) -> Result<Vec<Token>> {
    let all = tokens(text)?;
    let is_column = place_of(base.schema()?.fields.iter().map(|field| &field.name), alias(setting)).is_some();
    Ok(if is_column || Words(&all).has("select") { all } else { Words(&all).unqualified(alias(setting)) })
}

impl Condition {
    pub fn of(setting: Setting, base: &Base) -> Result<Self> {
        let absent = || missing("the condition").remedy("Fill it in, or write true for every row.");
        let all = expression(setting, base, setting.options().text("where").unwrap_or_default())?;
        let mut words = Words(&all);
        words.take("where");
        let sql = Some(words.text()).filter(|sql| !sql.is_empty()).ok_or_else(absent)?;
        match base.version.filter(Purpose::Rows, &sql) {
            Err(_) if words.has("select") => Ok(Self { sql, pruning: Predicate::Unknown, exact: None }),
            rows => {
                let exact = Some(rows?).filter(|rows| rows.unused.is_empty()).map(|rows| rows.predicate);
                Ok(Self { pruning: base.version.filter(Purpose::Pruning, &sql)?.predicate, sql, exact })
            }
        }
    }

    pub fn said(&self) -> Block {
        Block::Text(format!("Where {}", shorten(&self.sql, 300)))
    }

    /// Whether the rows are found and changed without the SQL engine.
    pub fn is_plain_with(&self, assignments: &[Assignment]) -> bool {
        self.exact.is_some() && assignments.iter().all(|one| one.value.is_some())
    }

    pub async fn find(&self, setting: Setting<'_>, base: &Base, assignments: Option<&[Assignment]>) -> Result<Found> {
        let (contents, files) = candidates(setting, base, &self.pruning, 0).await?;
        let row_id = lineage_fields().into_iter().take(usize::from(base.metadata().format_version > 2));
        let fields = Vec::from_iter(base.schema()?.fields.iter().cloned().chain(row_id));
        let is_plain = self.is_plain_with(assignments.unwrap_or_default());
        if let Some(exact) = self.exact.clone().filter(|_| is_plain) {
            let meter = Meter::new(setting.lake, setting.progress, contents.rows(&files));
            let positions = masks::positions(&contents, &files, exact.clone(), Deletes::Applied, &meter).await?;
            let matches = Matches::new(contents, self.pruning.clone(), &files, positions);
            let changed = assignments.map(|all| with_values(&matches, exact, fields, all));
            return Ok(Found { matches, changed, notes: Vec::new() });
        }
        let wanted = if assignments.is_some() { &fields[..] } else { &[] };
        let source = self.query(setting, base, wanted, assignments.unwrap_or_default()).await?;
        let positions = positions_in(&source, &contents, &files).await?;
        let changed = assignments.map(|_| source.fitted(&fields, &Vec::from_iter((0..fields.len()).map(Some))));
        Ok(Found {
            matches: Matches::new(contents, self.pruning.clone(), &files, positions),
            changed,
            notes: source.notes,
        })
    }

    /// Gives `fields`, and then each row's file and position.
    async fn query(
        &self,
        setting: Setting<'_>,
        base: &Base,
        fields: &[NestedField],
        assignments: &[Assignment],
    ) -> Result<Source> {
        let (metadata, places) = (base.metadata(), row_place_fields());
        let names = || base.schema().into_iter().flat_map(|schema| &schema.fields).map(|field| &*field.name);
        if let Some(own) = names().find(|name| ["_file", "_pos", "_row_id"].contains(&&*name.to_lowercase())) {
            return Err(refused(
                format!("the table's own column {own} hides where its rows are"),
                "Compare bare columns with values, and set plain values.",
            ));
        }
        let columns = fields.iter().chain(&places).enumerate().map(|(place, field)| {
            let assigned = assignments.iter().find(|one| one.place == place).map(|one| format!("({})", one.sql));
            format!("{} AS \"{place}\"", assigned.unwrap_or_else(|| quoted("\"", &field.name)))
        });
        let (columns, alias) = (Vec::from_iter(columns).join(", "), quoted("\"", alias(setting)));
        let version =
            Version::Exactly { snapshot: metadata.current_snapshot_id, schema_id: metadata.current_schema_id };
        let query = Query {
            sql: format!("SELECT {columns} FROM \"{PINNED}\" AS {alias} WHERE ({})", self.sql),
            pinned: setting.target.table.clone().zip(Some(version)),
            most_bytes: setting.limit()?,
        };
        Source::of_query(setting.lake, query).await
    }
}

/// The data files that might hold a match. They, their deletes and `more_bytes` must be within the limit.
pub(super) async fn candidates(
    setting: Setting<'_>,
    base: &Base,
    predicate: &Predicate,
    more_bytes: u64,
) -> Result<(Contents, Vec<Place>)> {
    let contents = base.version.contents(setting.progress).await?;
    contents.check_distinct()?;
    let files = contents.matching(predicate).await?;
    contents.check_mapped(&files).await?;
    setting.check_limit(
        contents.amount(files.iter().chain(&contents.deletes_of(&files)?)).bytes.saturating_add(more_bytes),
    )?;
    Ok((contents, files))
}

async fn positions_in(source: &Source, contents: &Contents, files: &[Place]) -> Result<Vec<RoaringTreemap>> {
    let index =
        HashMap::<_, _>::from_iter(files.iter().enumerate().map(|(index, file)| (contents.file(*file).path, index)));
    let (mut pieces, mut all) = ((source.read)(), vec![RoaringTreemap::new(); files.len()]);
    let stray = || {
        Problem::new(Cause::Unsupported, "the query gave a row twice, or one that the condition should rule out")
            .remedy("Simplify the condition, or use an engine.")
    };
    while let Some(Piece { batch, .. }) = pieces.try_next().await? {
        let [paths, positions] = [2, 1].map(|from_end| batch.column(batch.num_columns() - from_end));
        let (paths, positions) =
            paths.as_string_opt::<i32>().zip(positions.as_primitive_opt::<Int64Type>()).ok_or_else(stray)?;
        for (path, position) in paths.iter().zip(positions) {
            let (file, position) = path.and_then(|path| index.get(path)).zip(position).ok_or_else(stray)?;
            all[*file].insert(position as u64).then_some(()).ok_or_else(stray)?;
        }
    }
    Ok(all)
}

/// The matching rows, read again each time.
fn with_values(matches: &Matches, exact: Predicate, fields: Vec<NestedField>, assignments: &[Assignment]) -> Source {
    let values = Rc::new(Vec::from_iter(assignments.iter().filter_map(|one| Some((one.place, one.value.clone()?)))));
    let (contents, files, columns) = (matches.contents.clone(), matches.files.clone(), fields.clone());
    let read = move || {
        let (batches, values, mut passed) =
            (contents.scan(&files, columns.clone(), exact.clone(), Deletes::Applied), values.clone(), 0);
        let filled = stream::iter([batches]).try_flatten().try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        let pieces = filled.map(move |batch| {
            let (batch, whence) = (batch?, Whence { file: None, passed });
            let (mut columns, rows) = (batch.columns().to_vec(), batch.num_rows());
            for (place, value) in values.iter() {
                columns[*place] = take(value, &UInt32Array::from_value(0, rows), None).map_err(unwritable)?;
            }
            passed += rows as u64;
            Ok(Piece { batch: batch_of(batch.schema(), columns, rows)?, whence })
        });
        pieces.boxed_local()
    };
    Source { fields, rows: matches.rows(), notes: Vec::new(), is_inferred: false, read: Rc::new(read) }
}

impl Assignment {
    pub fn all(setting: Setting, base: &Base) -> Result<Vec<Self>> {
        let text = setting.options().text("set").ok_or_else(|| missing("what to set"))?;
        let (fields, all, mut found) = (&base.schema()?.fields, expression(setting, base, text)?, Vec::<Self>::new());
        let mut words = Words(&all);
        words.take("set");
        for mut item in words.items() {
            let typed = shorten(&item.text(), 60);
            let name =
                item.take_word().filter(|_| item.take_if(|token| *token == Token::Eq).is_some() && !item.is_empty());
            let name = name.ok_or_else(|| {
                bad_input(format!("{typed} is not written as column = value"))
                    .remedy("Put commas between them. A struct is set whole, with named_struct(…).")
            })?;
            let place = place_of(fields.iter().map(|field| &field.name), &name)
                .ok_or_else(|| bad_input(format!("the table has no column {name}")))?;
            if found.iter().any(|one| one.place == place) {
                return Err(bad_input(format!("{name} is set twice")));
            }
            let value =
                literal(item).map(|text| fit(&fields[place], Some(&(Arc::new(StringArray::from(vec![text])) as _)), 1));
            let value = value
                .transpose()
                .map_err(|misfit| bad_input(format!("column {}: {}", misfit.column, misfit.reason)))?;
            found.push(Self { place, sql: item.text(), value });
        }
        Some(found).filter(|found| !found.is_empty()).ok_or_else(|| missing("what to set"))
    }
}

/// A plain value's text, or `Some(None)` for NULL.
pub(super) fn literal(mut words: Words) -> Option<Option<String>> {
    let whole = words.text();
    let value = match Vec::from_iter(words.solid())[..] {
        [Token::Number(digits, false)] => Some(digits.clone()),
        [Token::Minus, Token::Number(digits, false)] => Some(format!("-{digits}")),
        _ if words.take("null") => return words.is_empty().then_some(None),
        _ if words.take("true") || words.take("false") => {
            return words.is_empty().then_some(Some(whole.to_lowercase()));
        }
        _ => return words.take_string().filter(|_| words.is_empty()).map(Some),
    };
    Some(value)
}
