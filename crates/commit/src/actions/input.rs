//! The rows that a form names, and which column each of theirs goes into.

use std::collections::HashSet;
use std::rc::Rc;

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use icesonde_core::{FileType, Result, file_name};
use icesonde_external::{CsvOptions, Listing, Surveyed};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::change::Query;
use icesonde_protocol::diagnosis::{Block, SmallTable};
use icesonde_protocol::quoting::quoted;
use icesonde_protocol::units::{count, counted, shorten};
use icesonde_reader::text::text;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::NestedField;
use sqlparser::tokenizer::Token;

use super::condition::literal;
use super::{Setting, missing};
use crate::bad_input;
use crate::data::Meter;
use crate::data::fit::place_of;
use crate::data::sink::{check_partitions, split};
use crate::data::source::Source;
use crate::data::terms::Bound;
use crate::plan::Plan;
use crate::words::{Words, tokens};

/// The preview tries this many rows. The rest are tried as they are written.
const ROWS_TRIED: u64 = 200_000;
const ROWS_SHOWN: usize = 5;
pub(super) const COLUMNS_SHOWN: usize = 8;
pub(super) const DROPPED: &str = "local://";

pub(super) enum Input {
    Files(String, CsvOptions),
    Query(String),
}

impl Input {
    pub fn of(setting: Setting) -> Result<Self> {
        let given = CsvOptions::NAMES.into_iter().filter_map(|name| Some((name, setting.options().text(name)?)));
        let csv = CsvOptions::parse(given)?;
        match (setting.text("source"), setting.options().text("query")) {
            (Some(name), None) if !name.contains("://") => Ok(Self::Files(format!("{DROPPED}files/{name}"), csv)),
            (Some(location), None) => Ok(Self::Files(location.trim_end_matches(['/', '*']).to_owned(), csv)),
            (None, Some(sql)) => {
                let all = tokens(sql)?;
                match whole_file(Words(&all)) {
                    Some(location) => Ok(Self::Files(location, csv)),
                    None if csv == CsvOptions::default() => Ok(Self::Query(Words(&all).text())),
                    None => Err(bad_input("the form's CSV settings do not apply to a query")
                        .remedy("Clear them, and give them to read_csv('file', …) in the query.")),
                }
            }
            (None, None) => Err(missing("a file or a query")),
            _ => {
                Err(bad_input("both a file and a query are given")
                    .remedy("Clear one of them. A query can name the file."))
            }
        }
    }

    /// For rows that go into a table's own types. A query would first give each column of its VALUES one type, and so
    /// make 501 of '00501' beside a number. Its numbers become text, which is fitted to the table as it was typed.
    pub fn with_exact_values(&self) -> Self {
        match self {
            Self::Query(sql) => {
                Self::Query(tokens(sql).ok().and_then(|all| exact_values(Words(&all))).unwrap_or(sql.clone()))
            }
            Self::Files(location, csv) => Self::Files(location.clone(), csv.clone()),
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Files(location, _) => file_name(location).to_owned(),
            Self::Query(_) => "a query".to_owned(),
        }
    }

    /// With the bytes of its files. A query's are held to the limit by themselves.
    pub async fn open(&self, setting: Setting<'_>, wanted: &[NestedField]) -> Result<(Source, u64)> {
        let lake = setting.lake;
        match self {
            Self::Query(sql) => Ok((
                Source::of_query(lake, Query { sql: sql.clone(), pinned: None, most_bytes: setting.limit()? }).await?,
                0,
            )),
            Self::Files(location, csv) => {
                let listing = Listing::with_options(&*lake.storage, location, csv).await?;
                setting.check_limit(listing.bytes())?;
                let (storage, meter) = (lake.storage.clone(), Meter::new(lake, setting.progress, listing.bytes()));
                let tell = async |Surveyed { stored, unpacked }| {
                    setting.check_limit(unpacked)?;
                    meter.advance(stored as usize).await
                };
                let source = match listing.file_type() {
                    FileType::Parquet => Source::of_files(lake, Rc::new(listing.open(storage, wanted).await?))?,
                    _ => Source::of_text(lake, Rc::new(listing.survey(storage, wanted, tell).await?)),
                };
                Ok((source, listing.bytes()))
            }
        }
    }
}

fn exact_values(mut words: Words) -> Option<String> {
    words.take("values").then_some(())?;
    let cells = |mut row: Words<'_>| {
        Some(Vec::from_iter(
            row.take_group().filter(|_| row.is_empty())?.items().into_iter().map(|cell| (cell.text(), literal(cell))),
        ))
    };
    let mut rows = words.items().into_iter().map(cells).collect::<Option<Vec<_>>>()?;
    for place in 0..rows.first()?.len() {
        if rows.iter().all(|row| row.get(place).is_some_and(|(_, value)| value.is_some())) {
            for (sql, value) in rows.iter_mut().map(|row| &mut row[place]) {
                *sql = value.take().flatten().map_or("NULL".to_owned(), |text| quoted("'", &text));
            }
        }
    }
    let row = |row: Vec<(String, _)>| format!("({})", Vec::from_iter(row.into_iter().map(|(sql, _)| sql)).join(", "));
    Some(format!("VALUES {}", Vec::from_iter(rows.into_iter().map(row)).join(", ")))
}

/// The location in `SELECT * FROM 's3://…'`. Its files are then read for the table's types, and not for a query's.
fn whole_file(mut words: Words) -> Option<String> {
    (words.take("select") && words.take_if(|token| *token == Token::Mul).is_some() && words.take("from"))
        .then_some(())?;
    let location = words.take_string().filter(|location| words.is_empty() && location.starts_with("s3://"))?;
    FileType::of(&location).map(|_| location)
}

/// For each of `fields`, its column in `source`. `into` names the fields in the source's order, and `*` is all of them.
pub(super) fn places(source: &[String], fields: &[NestedField], into: Option<&str>) -> Result<Vec<Option<usize>>> {
    let own = || fields.iter().map(|field| &field.name);
    let names = match into {
        None => source.to_vec(),
        Some("*") => own().cloned().collect(),
        Some(list) => column_list(list)?,
    };
    if names.len() != source.len() {
        let (given, wanted) = (counted(source.len() as u64, "column"), count(names.len() as u64));
        return Err(bad_input(format!("the rows have {given}, and go into {wanted}"))
            .remedy("Name the columns that they go into, as in INSERT INTO t (a, b)."));
    }
    let mut places = vec![None; fields.len()];
    for (place, name) in names.iter().enumerate() {
        let unknown = || {
            bad_input(format!("the table has no column {name}"))
                .remedy("Add the column first, or use a query that leaves it out or renames it.")
        };
        if places[place_of(own(), name).ok_or_else(unknown)?].replace(place).is_some() {
            return Err(bad_input(format!("two columns go into {name}")));
        }
    }
    match fields
        .iter()
        .zip(&places)
        .find(|(field, place)| place.is_none() && field.required && field.write_default.is_none())
    {
        Some((field, _)) => Err(bad_input(format!("the rows lack the column {}, which is required", field.name))),
        None => Ok(places),
    }
}

pub(super) fn column_list(text: &str) -> Result<Vec<String>> {
    let all = tokens(text)?;
    let name = |mut item: Words| {
        let typed = item.text();
        item.take_word().filter(|_| item.is_empty()).ok_or_else(|| {
            bad_input(format!("{} is not the name of a top-level column", shorten(&typed, 60)))
                .remedy("Put commas between names, and double quotes around one that holds a space or a dot.")
        })
    };
    Words(&all).items().into_iter().map(name).collect()
}

/// What the first rows show.
pub(super) struct Trial {
    first: Option<RecordBatch>,
    is_whole: bool,
    partitions: usize,
}

impl Trial {
    /// `source` has been fitted. An error names the first value that does not fit.
    pub async fn of(setting: Setting<'_>, source: &Source, spec: &PartitionSpec) -> Result<Self> {
        let terms =
            spec.fields.iter().map(|field| Bound::new(&field.term, &source.fields)).collect::<Result<Vec<_>>>()?;
        let (meter, mut pieces) =
            (Meter::new(setting.lake, setting.progress, source.rows.min(ROWS_TRIED)), (source.read)());
        let (mut first, mut rows, mut partitions) = (None, 0, HashSet::new());
        while rows < ROWS_TRIED
            && let Some(piece) = pieces.try_next().await?
        {
            partitions.extend(split(&terms, &piece.batch)?.into_keys());
            check_partitions(partitions.len())?;
            rows += piece.batch.num_rows() as u64;
            meter.advance(piece.batch.num_rows()).await?;
            first.get_or_insert(piece.batch);
        }
        Ok(Self { first, is_whole: rows >= source.rows, partitions: partitions.len() })
    }

    pub fn partitions(&self) -> (&'static str, String, String) {
        let (mark, note) =
            if self.is_whole { ("", "each with one file or more") } else { ("≥ ", "in the first rows") };
        ("Partitions", format!("{mark}{}", count(self.partitions as u64)), note.to_owned())
    }
}

/// The first rows, in the first of the columns at `places`.
pub(super) fn small_table(batch: &RecordBatch, places: impl Iterator<Item = usize>) -> Block {
    let places = Vec::from_iter(places.take(COLUMNS_SHOWN));
    let cell =
        |row, place: &usize| text(batch.column(*place), row).map_or(Cell::Null, |text| Cell::Text(shorten(&text, 40)));
    Block::Table(SmallTable {
        titles: places.iter().map(|place| batch.schema_ref().field(*place).name().clone()).collect(),
        rows: (0..batch.num_rows().min(ROWS_SHOWN))
            .map(|row| places.iter().map(|place| cell(row, place)).collect())
            .collect(),
    })
}

impl Plan {
    /// The first rows as they will be stored, in the columns at `places`.
    pub(super) fn sample(self, trial: &Trial, places: impl Iterator<Item = usize>) -> Self {
        let Some(batch) = &trial.first else { return self };
        let checked = match trial.is_whole {
            true => "Every value fits its column.",
            false => "The rest are checked as they are written, and one that does not fit stops the commit.",
        };
        self.with([small_table(batch, places)]).aside(format!("The first rows, as they will be stored. {checked}"))
    }

    pub(super) fn notes(self, source: &Source) -> Self {
        self.with(source.notes.iter().cloned().map(Block::Warning))
    }
}
