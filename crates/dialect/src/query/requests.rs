//! The statements that ask about tables and functions, and not for rows.

use sqlparser::keywords::Keyword;
use sqlparser::keywords::Keyword::{
    COLUMNS, CREATE, DESC, DESCRIBE, FROM, FUNCTIONS, IN, LIKE, SCHEMAS, SHOW, TABLE, TABLES,
};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::error::{Result, bad_input};
use super::tokens::QueryTokens;
use crate::syntax;

/// What a statement asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StatementKind {
    /// A query, perhaps under `EXPLAIN`.
    Rows,
    /// `DESCRIBE` or `SHOW COLUMNS`, of the statement's one table.
    Columns,
    /// `SHOW CREATE TABLE`, of the statement's one table.
    Definition,
    /// `SHOW TABLES`, in one namespace or else in the open table's.
    Tables {
        /// The levels that follow FROM or IN. They are empty if the statement names no namespace.
        namespace: Vec<String>,
    },
    /// `SHOW SCHEMAS`.
    Namespaces,
    /// `SHOW FUNCTIONS`.
    Functions,
}

/// What a statement asks for, and what narrows a listing.
pub(crate) struct StatementRequest {
    /// The kind of answer that is wanted.
    pub kind: StatementKind,
    /// What follows `LIKE`, if the statement has one.
    pub pattern: Option<String>,
}

/// Reads what the tokens ask for. Unless they are a query already, they become one that names the
/// same table, if any.
pub(crate) fn take_request(tokens: &mut QueryTokens) -> Result<StatementRequest> {
    let mut parser = QueryTokens::parser(&tokens.all);
    let first = parser.peek_token().span;
    let kind = parse_kind(&mut parser, tokens)?;
    if kind == StatementKind::Rows {
        return Ok(StatementRequest {
            kind,
            pattern: None,
        });
    }

    let mut query = vec![Token::make_keyword("SELECT")];
    let mut table = Vec::new();
    if matches!(kind, StatementKind::Columns | StatementKind::Definition) {
        query.extend([Token::Mul, Token::make_keyword("FROM")]);
        while !parser.peek_keyword(LIKE)
            && !matches!(parser.peek_token().token, Token::EOF | Token::SemiColon)
        {
            table.push(parser.next_token());
        }
    } else {
        query.push(Token::make_keyword("NULL"));
    }

    let mut pattern = None;
    if parser.parse_keyword(LIKE) {
        let text = parser.parse_literal_string();
        pattern = Some(text.map_err(|error| tokens.syntax_error(error))?);
    }
    let _: bool = parser.consume_token(&Token::SemiColon);
    parser
        .expect_token(&Token::EOF)
        .map_err(|error| tokens.syntax_error(error))?;

    tokens.all = query
        .into_iter()
        .map(|token| TokenWithSpan::new(token, first))
        .chain(table)
        .collect();
    Ok(StatementRequest { kind, pattern })
}

/// Takes the words that say what kind of statement it is.
fn parse_kind(parser: &mut Parser, tokens: &QueryTokens) -> Result<StatementKind> {
    let first = parser.peek_token().span;
    if parser.parse_keyword(Keyword::EXPLAIN) {
        let has_options = parser.consume_token(&Token::LParen)
            && parser
                .parse_one_of_keywords(&[Keyword::TYPE, Keyword::FORMAT])
                .is_some();
        if has_options {
            let remedy = "Write EXPLAIN or EXPLAIN ANALYZE, and then the query.";
            return Err(bad_input(
                "EXPLAIN has no TYPE or FORMAT here",
                remedy,
                Some(tokens.place(first)),
            ));
        }
        Ok(StatementKind::Rows)
    } else if parser.parse_one_of_keywords(&[DESCRIBE, DESC]).is_some() {
        let _: bool = parser.parse_keyword(TABLE);
        let _: Option<Keyword> =
            parser.parse_one_of_keywords(&[Keyword::EXTENDED, Keyword::FORMATTED]);
        Ok(StatementKind::Columns)
    } else if parser.parse_keyword(SHOW) {
        parse_show(parser, tokens)
    } else {
        Ok(StatementKind::Rows)
    }
}

/// Takes the words after `SHOW` that say what is to be shown.
fn parse_show(parser: &mut Parser, tokens: &QueryTokens) -> Result<StatementKind> {
    if parser.parse_keywords(&[COLUMNS, FROM]) || parser.parse_keywords(&[COLUMNS, IN]) {
        Ok(StatementKind::Columns)
    } else if parser.parse_keywords(&[CREATE, TABLE]) {
        Ok(StatementKind::Definition)
    } else if parser.parse_keyword(FUNCTIONS) {
        Ok(StatementKind::Functions)
    } else if parser.parse_keyword(TABLES) {
        let namespace = parse_namespace(parser, tokens)?;
        Ok(StatementKind::Tables { namespace })
    } else if parser.parse_keyword(SCHEMAS) {
        parse_namespace(parser, tokens)?;
        Ok(StatementKind::Namespaces)
    } else if parser
        .peek_token()
        .to_string()
        .eq_ignore_ascii_case("partitions")
    {
        let remedy = r#"Write SELECT * FROM "t$partitions"."#;
        Err(bad_input(
            "an Iceberg table's partitions are in a metadata table",
            remedy,
            None,
        ))
    } else {
        let remedy = "Write SHOW TABLES, SHOW SCHEMAS, SHOW COLUMNS FROM t, SHOW CREATE TABLE t \
            or SHOW FUNCTIONS.";
        Err(bad_input(
            "this SHOW statement is not supported",
            remedy,
            Some(tokens.place(parser.peek_token().span)),
        ))
    }
}

/// Takes `FROM name` or `IN name` if it comes next, and gives the name's levels.
fn parse_namespace(parser: &mut Parser, tokens: &QueryTokens) -> Result<Vec<String>> {
    if parser.parse_one_of_keywords(&[FROM, IN]).is_none() {
        return Ok(Vec::new());
    }
    let name = parser
        .parse_object_name(false)
        .map_err(|error| tokens.syntax_error(error))?;
    Ok(syntax::name_levels(&name))
}
