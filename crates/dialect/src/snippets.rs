//! Conditions, values and queries that a write carries. They stay as they were typed, as the SQL
//! worker reads them.

use icesonde_core::quoting::quoted;
use icesonde_core::units::shorten;
use icesonde_core::{FileType, Problem, Result};
use sqlparser::tokenizer::Token;

use crate::words::{TokenCursor, tokens};

/// Checks that a text is one balanced piece of SQL, and gives it without its comments and its last
/// semicolon.
pub fn normalized(sql: &str) -> Result<String> {
    Ok(TokenCursor(&tokens(sql)?).text())
}

/// Does as [`normalized`], and also drops a WHERE at the start. An empty condition is an error.
pub fn normalized_condition(sql: &str) -> Result<String> {
    let all = tokens(sql)?;
    let mut cursor = TokenCursor(&all);
    cursor.take("where");
    if cursor.is_empty() {
        return Err(Problem::bad_input("the condition is missing")
            .with_remedy("Enter a condition, or true for every row."));
    }
    Ok(cursor.text())
}

/// Whether an expression holds a SELECT.
pub fn has_subquery(sql: &str) -> bool {
    tokens(sql).is_ok_and(|all| TokenCursor(&all).has_keyword("select"))
}

/// Gives an expression without `alias.` wherever that begins a column's name.
pub fn unqualified(sql: &str, alias: &str) -> Result<String> {
    let kept = TokenCursor(&tokens(sql)?).unqualified(alias);
    Ok(TokenCursor(&kept).text())
}

/// The value of an expression that is only a literal.
pub enum LiteralValue {
    /// It is NULL.
    Null,
    /// It is a number, a boolean or a string, which has this text without its quotes.
    Text(String),
}

impl LiteralValue {
    /// Returns the text, or `None` for NULL.
    pub fn into_text(self) -> Option<String> {
        match self {
            Self::Null => None,
            Self::Text(text) => Some(text),
        }
    }
}

/// Gives the value of an expression that is only a literal, and `None` for any other expression.
pub fn literal_value(sql: &str) -> Option<LiteralValue> {
    literal(TokenCursor(&tokens(sql).ok()?))
}

fn literal(mut cursor: TokenCursor) -> Option<LiteralValue> {
    let whole = cursor.text();
    let value = match Vec::from_iter(cursor.significant())[..] {
        [Token::Number(digits, false)] => return Some(LiteralValue::Text(digits.clone())),
        [Token::Minus, Token::Number(digits, false)] => {
            return Some(LiteralValue::Text(format!("-{digits}")));
        }
        _ if cursor.take("null") => LiteralValue::Null,
        _ if cursor.take("true") || cursor.take("false") => {
            LiteralValue::Text(whole.to_lowercase())
        }
        _ => LiteralValue::Text(cursor.take_string()?),
    };
    cursor.is_empty().then_some(value)
}

/// Rewrites a VALUES list so that each column of literals is text. It is `None` for another query.
pub fn values_as_text(sql: &str) -> Option<String> {
    let all = tokens(sql).ok()?;
    let mut cursor = TokenCursor(&all);
    if !cursor.take("values") {
        return None;
    }
    let mut rows = cursor
        .items()
        .into_iter()
        .map(row_cells)
        .collect::<Option<Vec<_>>>()?;

    for column in 0..rows.first()?.len() {
        let is_all_literals = rows
            .iter()
            .all(|row| row.get(column).is_some_and(|cell| cell.literal.is_some()));
        if !is_all_literals {
            continue;
        }
        for row in &mut rows {
            let cell = &mut row[column];
            cell.sql = match cell.literal.take().and_then(LiteralValue::into_text) {
                Some(text) => quoted("'", &text),
                None => "NULL".to_owned(),
            };
        }
    }

    let row_sql = |row: Vec<ValuesCell>| {
        let cells = Vec::from_iter(row.into_iter().map(|cell| cell.sql));
        format!("({})", cells.join(", "))
    };
    let rows = Vec::from_iter(rows.into_iter().map(row_sql));
    Some(format!("VALUES {}", rows.join(", ")))
}

/// One value in a row of a VALUES list.
struct ValuesCell {
    sql: String,
    /// What [`literal_value`] gives for it.
    literal: Option<LiteralValue>,
}

/// Gives `None` unless the row is one pair of parentheses.
fn row_cells(mut row: TokenCursor) -> Option<Vec<ValuesCell>> {
    let group = row.take_group()?;
    if !row.is_empty() {
        return None;
    }
    let cell = |item: TokenCursor| ValuesCell {
        sql: item.text(),
        literal: literal(item),
    };
    Some(group.items().into_iter().map(cell).collect())
}

/// Gives the location in `SELECT * FROM 's3://…'`, and `None` for another query. Its files are then
/// read for the table's types, and not for a query's.
pub fn select_all_location(sql: &str) -> Option<String> {
    let all = tokens(sql).ok()?;
    let mut cursor = TokenCursor(&all);
    let selects_all = cursor.take("select")
        && cursor.take_if(|token| *token == Token::Mul).is_some()
        && cursor.take("from");
    if !selects_all {
        return None;
    }
    let location = cursor.take_string()?;
    let is_file = cursor.is_empty()
        && location.starts_with("s3://")
        && FileType::from_location(&location).is_some();
    is_file.then_some(location)
}

/// Reads the names of top-level columns, with commas between them.
pub fn parse_column_list(text: &str) -> Result<Vec<String>> {
    let all = tokens(text)?;
    let name = |mut item: TokenCursor| {
        let typed = item.text();
        if let Some(name) = item.take_word()
            && item.is_empty()
        {
            return Ok(name);
        }
        let detail = format!(
            "{} is not the name of a top-level column",
            shorten(&typed, 60)
        );
        let remedy = "Put commas between names, and double quotes around a name that contains a \
            space or a dot.";
        Err(Problem::bad_input(detail).with_remedy(remedy))
    };
    TokenCursor(&all).items().into_iter().map(name).collect()
}
