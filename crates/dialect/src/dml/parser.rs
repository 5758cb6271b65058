//! Reads a statement that writes.
//!
//! Its queries and expressions may use forms that only the SQL worker knows, such as time travel,
//! and must reach it as they were typed. So each is replaced by a placeholder that holds its text,
//! and sqlparser reads the rest.

use icesonde_core::units::shorten;
use icesonde_core::{Problem, Result};
use sqlparser::ast;
use sqlparser::ast::{
    AssignmentTarget, Expr, FromTable, ObjectName, Statement, TableFactor, TableObject,
    TableWithJoins, Value,
};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::statement::{
    CreateTable, DmlOperation, DmlStatement, InsertColumns, RowCondition, SetClause, TableProperty,
};
use crate::words::{TokenCursor, tokens};
use crate::{ddl, snippets, syntax};

const STATEMENT_FORMS: &str = "Write CREATE TABLE name PARTITIONED BY (…) AS SELECT …, INSERT \
    INTO name SELECT …, UPDATE name SET … WHERE … or DELETE FROM name WHERE ….";

/// Statements that engines have and the page has not, by their first words.
const UNSUPPORTED_STATEMENTS: [(&str, &str); 9] = [
    ("MERGE", "Use Upsert rows, under Change."),
    (
        "INSERT OVERWRITE",
        "DELETE the old rows, and then INSERT INTO the table.",
    ),
    ("TRUNCATE", "Write DELETE FROM and the table's name."),
    (
        "CREATE OR REPLACE",
        "Drop the table under Change, or give another name.",
    ),
    ("DROP", UNDER_CHANGE),
    ("ALTER", UNDER_CHANGE),
    ("CALL", UNDER_CHANGE),
    ("OPTIMIZE", UNDER_CHANGE),
    ("VACUUM", UNDER_CHANGE),
];

const UNDER_CHANGE: &str =
    "Use the forms under Change to compact, expire snapshots, alter and drop.";

/// Reads one statement. A clause that would not be followed is an error, and is never ignored.
pub fn parse(text: &str) -> Result<DmlStatement> {
    let all = tokens(text)?;
    let mut cursor = TokenCursor(&all);
    if let Some((start, remedy)) = UNSUPPORTED_STATEMENTS
        .into_iter()
        .find(|(start, _)| cursor.take(start))
    {
        return Err(Problem::refused(
            format!("{start} does not run here"),
            remedy,
        ));
    }
    if cursor.take("create table") {
        create_table(cursor)
    } else if cursor.take("insert into") {
        insert(cursor)
    } else if cursor.take("delete from") {
        delete(cursor)
    } else if cursor.take("update") {
        update(cursor)
    } else {
        Err(expected(
            "CREATE TABLE, INSERT INTO, UPDATE or DELETE FROM",
            cursor,
        ))
    }
}

/// Reads what follows SET, or the word and what follows it.
pub fn parse_assignments(text: &str) -> Result<Vec<SetClause>> {
    let all = tokens(text)?;
    let mut cursor = TokenCursor(&all);
    cursor.take("set");
    assignments(cursor)
}

fn expected(what: &str, rest: TokenCursor) -> Problem {
    let found = if rest.is_empty() {
        "the end".to_owned()
    } else {
        format!("\"{}\"", shorten(&rest.text(), 30))
    };
    Problem::bad_input(format!("{what} was expected, not {found}")).with_remedy(STATEMENT_FORMS)
}

/// Takes the table's name that must come next.
fn take_table(cursor: &mut TokenCursor) -> Result<Vec<String>> {
    if cursor.take("if not exists") {
        return Err(Problem::bad_input("IF NOT EXISTS does not run here")
            .with_remedy("Leave it out. A table that exists is never replaced."));
    }
    cursor
        .take_name()
        .ok_or_else(|| expected("a table's name", *cursor))
}

fn placeholder(sql: TokenCursor) -> Token {
    Token::Placeholder(sql.text())
}

fn placeholder_text(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Value(value) if let Value::Placeholder(text) = &value.value => Some(text),
        _ => None,
    }
}

/// Gives `None` unless `read` takes every token.
fn parse_all<T>(
    tokens: Vec<Token>,
    read: impl FnOnce(&mut Parser) -> std::result::Result<T, ParserError>,
) -> Option<T> {
    let mut parser = syntax::parser(tokens.into_iter().map(TokenWithSpan::wrap).collect());
    let parsed = read(&mut parser).ok()?;
    parser.expect_token(&Token::EOF).ok()?;
    Some(parsed)
}

fn unescaped_name(ident: &ast::Ident) -> String {
    syntax::unescape_name(&ident.value, ident.quote_style)
}

fn levels(name: &ObjectName) -> Option<Vec<String>> {
    name.0
        .iter()
        .map(|part| {
            part.as_ident()
                .filter(|ident| ident.quote_style != Some('\''))
                .map(unescaped_name)
        })
        .collect()
}

/// The table of an UPDATE or a DELETE.
struct DmlTarget {
    name: Vec<String>,
    alias: Option<String>,
}

impl DmlTarget {
    /// Gives `None` if it has anything but a name and an alias, such as a join or a sample.
    fn from_table(table: &TableWithJoins) -> Option<Self> {
        let TableFactor::Table { name, alias, .. } = &table.relation else {
            return None;
        };
        let plain = alias
            .as_ref()
            .map_or(name.to_string(), |alias| format!("{name} {alias}"));
        if table.to_string() != plain
            || alias
                .as_ref()
                .is_some_and(|alias| !alias.columns.is_empty())
        {
            return None;
        }
        Some(Self {
            name: levels(name)?,
            alias: alias.as_ref().map(|alias| unescaped_name(&alias.name)),
        })
    }

    /// Gives the rows that a WHERE selects. With no WHERE, they are all of the table's rows.
    fn rows(&self, selection: Option<&Expr>) -> Result<RowCondition> {
        let sql = selection
            .map_or(Some("true"), placeholder_text)
            .unwrap_or_default();
        let alias = self
            .alias
            .as_ref()
            .or(self.name.last())
            .cloned()
            .unwrap_or_default();
        Ok(RowCondition {
            sql: snippets::normalized_condition(sql)?,
            alias,
        })
    }
}

/// A statement's tokens, split before its WHERE clause.
struct SplitAtWhere<'a> {
    head: TokenCursor<'a>,
    /// The WHERE and a placeholder for its condition, or nothing if there is no such clause.
    condition: Vec<Token>,
}

fn split_condition(cursor: TokenCursor<'_>) -> SplitAtWhere<'_> {
    match cursor.split_at_keyword("where") {
        Some((head, condition)) => SplitAtWhere {
            head,
            condition: vec![Token::make_keyword("WHERE"), placeholder(condition)],
        },
        None => SplitAtWhere {
            head: cursor,
            condition: Vec::new(),
        },
    }
}

fn where_clause(selection: Option<&Expr>) -> String {
    selection
        .map(|condition| format!(" WHERE {condition}"))
        .unwrap_or_default()
}

fn delete(cursor: TokenCursor) -> Result<DmlStatement> {
    let mut after_name = cursor;
    take_table(&mut after_name)?;
    let unexpected = || expected("WHERE", after_name);

    let SplitAtWhere { head, condition } = split_condition(cursor);
    let masked = [&[Token::make_keyword("FROM")], head.0, &condition].concat();
    let Some(Statement::Delete(delete)) = parse_all(masked, |parser| {
        parser.parse_delete(TokenWithSpan::new_eof())
    }) else {
        return Err(unexpected());
    };
    let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
    let [table] = &tables[..] else {
        return Err(unexpected());
    };

    let selection = delete.selection.as_ref();
    let target = DmlTarget::from_table(table).ok_or_else(unexpected)?;
    let has_other_clause =
        delete.to_string() != format!("DELETE FROM {table}{}", where_clause(selection));
    // A lone word may as well be a WHERE that was mistyped or cut short.
    let may_be_mistyped = selection.is_none()
        && target.alias.is_some()
        && target.alias.as_ref() != target.name.last();
    if has_other_clause || may_be_mistyped {
        return Err(unexpected());
    }
    Ok(DmlStatement {
        operation: DmlOperation::Delete {
            rows: target.rows(selection)?,
        },
        table: target.name,
    })
}

fn update(cursor: TokenCursor) -> Result<DmlStatement> {
    let mut after_name = cursor;
    take_table(&mut after_name)?;
    let unexpected = || expected("SET", after_name);

    let SplitAtWhere { head, condition } = split_condition(cursor);
    let (table, list) = head
        .split_at_keyword("set")
        .ok_or_else(|| expected("SET", split_condition(after_name).head))?;
    if list
        .split_at_keyword("from")
        .is_some_and(|(before, _)| !before.has_keyword("distinct"))
    {
        return Err(Problem::refused(
            "UPDATE … FROM does not run here",
            "Use a subquery, or Upsert rows under Change.",
        ));
    }

    // Each assignment is read by itself, so that an error can quote the one at fault.
    let assignments = assignments(list)?;
    let set = [
        Token::make_keyword("SET"),
        Token::make_word("c", None),
        Token::Eq,
        Token::make_keyword("NULL"),
    ];
    let masked = [table.0, &set, &condition].concat();
    let Some(Statement::Update(update)) = parse_all(masked, |parser| {
        parser.parse_update(TokenWithSpan::new_eof())
    }) else {
        return Err(unexpected());
    };

    let selection = update.selection.as_ref();
    let target = DmlTarget::from_table(&update.table).ok_or_else(unexpected)?;
    let expected_text = format!(
        "UPDATE {} SET c = NULL{}",
        update.table,
        where_clause(selection)
    );
    if update.to_string() != expected_text {
        return Err(unexpected());
    }
    Ok(DmlStatement {
        operation: DmlOperation::Update {
            assignments,
            rows: target.rows(selection)?,
        },
        table: target.name,
    })
}

fn assignments(list: TokenCursor) -> Result<Vec<SetClause>> {
    let items = list.items();
    if items.is_empty() {
        return Err(Problem::bad_input("the SET assignments are missing")
            .with_remedy("Enter them as column = value."));
    }
    items
        .into_iter()
        .map(|item| set_clause(item).ok_or_else(|| SetClause::malformed(&item.text())))
        .collect()
}

/// Gives `None` unless the item is of the form `column = value`.
fn set_clause(item: TokenCursor) -> Option<SetClause> {
    let (target, value) = item.split_once(|token| *token == Token::Eq)?;
    if value.is_empty() {
        return None;
    }
    let masked = [target.0, &[Token::Eq, placeholder(value)]].concat();
    let assignment = parse_all(masked, |parser| parser.parse_assignment())?;
    let AssignmentTarget::ColumnName(name) = &assignment.target else {
        return None;
    };
    Some(SetClause {
        target: levels(name)?,
        value: placeholder_text(&assignment.value)?.to_owned(),
        text: item.text(),
    })
}

fn insert(mut cursor: TokenCursor) -> Result<DmlStatement> {
    cursor.take("table");
    let mut query = cursor;
    take_table(&mut query)?;
    if query.take("partition") {
        return Err(Problem::bad_input("a PARTITION clause is not needed")
            .with_remedy("Give those values as columns of the rows."));
    }

    let mut after_list = query;
    let list = after_list
        .take_group()
        .filter(|list| !list.has_keyword("select") && !list.has_keyword("values"));
    if let Some(list) = list {
        snippets::parse_column_list(&list.text())?;
        query = after_list;
    }
    let head = &cursor.0[..cursor.0.len() - query.0.len()];
    // The parser does not know BY NAME.
    let is_by_name = list.is_none() && query.take("by name");
    if query.is_empty() {
        return Err(expected("SELECT or VALUES", query));
    }

    let masked = [
        &[Token::make_keyword("INTO"), Token::make_keyword("TABLE")],
        head,
        &[Token::make_keyword("SELECT"), placeholder(query)],
    ]
    .concat();
    let unexpected = || expected("a table's name", cursor);
    let Some(Statement::Insert(insert)) = parse_all(masked, |parser| {
        parser.parse_insert(TokenWithSpan::new_eof())
    }) else {
        return Err(unexpected());
    };
    let TableObject::TableName(name) = &insert.table else {
        return Err(unexpected());
    };

    let listed: Vec<_> = insert
        .columns
        .iter()
        .map(levels)
        .collect::<Option<Vec<_>>>()
        .ok_or_else(unexpected)?
        .concat();
    let columns = match list {
        Some(_) if !listed.is_empty() => InsertColumns::Listed(listed),
        None if !is_by_name => InsertColumns::ByPosition,
        _ => InsertColumns::ByName,
    };
    Ok(DmlStatement {
        table: levels(name).ok_or_else(unexpected)?,
        operation: DmlOperation::Insert {
            columns,
            query: query.text(),
        },
    })
}

/// sqlparser's tree has neither Iceberg's types nor its partition transforms, so [`ddl`] reads
/// those.
fn create_table<'a>(mut cursor: TokenCursor<'a>) -> Result<DmlStatement> {
    let table = take_table(&mut cursor)?;
    let columns = cursor
        .take_group()
        .filter(|columns| !columns.is_empty())
        .map(TokenCursor::text);
    let mut create = CreateTable {
        columns: columns.as_deref().map(ddl::parse_columns).transpose()?,
        ..CreateTable::default()
    };
    let take_group = |cursor: &mut TokenCursor<'a>| {
        cursor
            .take_group()
            .ok_or_else(|| expected("\"(\"", *cursor))
    };
    while !cursor.is_empty() {
        if cursor.take("partitioned by") {
            let terms = take_group(&mut cursor)?
                .items()
                .into_iter()
                .map(TokenCursor::text);
            create.partitioning = ddl::parse_partition_terms(&Vec::from_iter(terms).join(", "))?;
        } else if cursor.take("tblproperties") {
            for item in take_group(&mut cursor)?.items() {
                let property =
                    table_property(item).ok_or_else(|| expected("'name' = 'value'", item))?;
                create.properties.push(property);
            }
        } else if cursor.take("location") {
            let location = cursor
                .take_string()
                .ok_or_else(|| expected("a location in single quotes", cursor))?;
            create.location = Some(location);
        } else if cursor.take("as") {
            create.query = Some(cursor.text());
            break;
        } else if !cursor.take("using iceberg") {
            return Err(expected(
                "PARTITIONED BY, TBLPROPERTIES, LOCATION or AS",
                cursor,
            ));
        }
    }
    Ok(DmlStatement {
        table,
        operation: DmlOperation::CreateTable(create),
    })
}

/// Gives `None` unless the item is of the form `name = value`.
fn table_property(item: TokenCursor) -> Option<TableProperty> {
    let (name, value) = item.split_once(|token| *token == Token::Eq)?;
    Some(TableProperty {
        name: property_text(name).filter(|name| !name.is_empty())?,
        value: property_text(value)?,
    })
}

/// Reads one string, or what Spark also takes: text in double quotes, a bare word or a number.
fn property_text(tokens: TokenCursor) -> Option<String> {
    let significant: Vec<_> = tokens.significant().collect();
    let is_bare = |token: &&Token| match token {
        Token::Word(word) => word.quote_style.is_none(),
        Token::SingleQuotedString(_) | Token::Eq => false,
        _ => true,
    };
    match significant[..] {
        [] => None,
        [Token::SingleQuotedString(text)] => Some(syntax::unescape_name(text, Some('\''))),
        [Token::Word(word)] => Some(syntax::unescape_name(&word.value, word.quote_style)),
        _ => significant.iter().all(is_bare).then(|| tokens.text()),
    }
}
