//! Conditions, values and queries that a write carries. They stay as they were typed, as the SQL worker reads them.

use icesonde_core::quoting::quoted;
use icesonde_core::units::shorten;
use icesonde_core::{FileType, Problem, Result};
use sqlparser::tokenizer::Token;

use crate::words::{TokenCursor, tokens};

/// Checks that a text is one balanced piece of SQL, and gives it without its comments and its last semicolon.
pub fn normalized(sql: &str) -> Result<String> {
    Ok(TokenCursor(&tokens(sql)?).text())
}

/// As [`normalized`], and without a WHERE at its start. An empty condition is an error.
pub fn condition(sql: &str) -> Result<String> {
    let all = tokens(sql)?;
    let mut words = TokenCursor(&all);
    words.take("where");
    if words.is_empty() {
        return Err(Problem::bad_input("the condition is missing")
            .remedy("Fill it in, or write true for every row."));
    }
    Ok(words.text())
}

/// Whether an expression holds a SELECT.
pub fn has_subquery(sql: &str) -> bool {
    tokens(sql).is_ok_and(|all| TokenCursor(&all).has("select"))
}

/// An expression without `alias.` wherever that begins a column's name.
pub fn unqualified(sql: &str, alias: &str) -> Result<String> {
    Ok(TokenCursor(&TokenCursor(&tokens(sql)?).unqualified(alias)).text())
}

/// The text of an expression that is only a literal, or `Some(None)` if it is NULL.
pub fn plain_value(sql: &str) -> Option<Option<String>> {
    literal(TokenCursor(&tokens(sql).ok()?))
}

fn literal(mut words: TokenCursor) -> Option<Option<String>> {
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

/// A VALUES list in which each column of literals is text, or `None` for another query.
pub fn exact_values(sql: &str) -> Option<String> {
    let all = tokens(sql).ok()?;
    let mut words = TokenCursor(&all);
    words.take("values").then_some(())?;
    let cells = |mut row: TokenCursor<'_>| {
        Some(Vec::from_iter(
            row.take_group()
                .filter(|_| row.is_empty())?
                .items()
                .into_iter()
                .map(|cell| (cell.text(), literal(cell))),
        ))
    };
    let mut rows = words
        .items()
        .into_iter()
        .map(cells)
        .collect::<Option<Vec<_>>>()?;
    for place in 0..rows.first()?.len() {
        if rows
            .iter()
            .all(|row| row.get(place).is_some_and(|(_, value)| value.is_some()))
        {
            for (sql, value) in rows.iter_mut().map(|row| &mut row[place]) {
                *sql = value
                    .take()
                    .flatten()
                    .map_or("NULL".to_owned(), |text| quoted("'", &text));
            }
        }
    }
    let row = |row: Vec<(String, _)>| {
        format!(
            "({})",
            Vec::from_iter(row.into_iter().map(|(sql, _)| sql)).join(", ")
        )
    };
    Some(format!(
        "VALUES {}",
        Vec::from_iter(rows.into_iter().map(row)).join(", ")
    ))
}

/// The location in `SELECT * FROM 's3://…'`. Its files are then read for the table's types, and not for a query's.
pub fn whole_file(sql: &str) -> Option<String> {
    let all = tokens(sql).ok()?;
    let mut words = TokenCursor(&all);
    (words.take("select")
        && words.take_if(|token| *token == Token::Mul).is_some()
        && words.take("from"))
    .then_some(())?;
    let location = words
        .take_string()
        .filter(|location| words.is_empty() && location.starts_with("s3://"))?;
    FileType::of(&location).map(|_| location)
}

/// Reads the names of top-level columns, with commas between them.
pub fn column_list(text: &str) -> Result<Vec<String>> {
    let all = tokens(text)?;
    let name = |mut item: TokenCursor| {
        let typed = item.text();
        item.take_word().filter(|_| item.is_empty()).ok_or_else(|| {
            Problem::bad_input(format!("{} is not the name of a top-level column", shorten(&typed, 60)))
                .remedy("Put commas between names, and double quotes around one that holds a space or a dot.")
        })
    };
    TokenCursor(&all).items().into_iter().map(name).collect()
}
