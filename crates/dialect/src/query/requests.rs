//! The statements that ask about tables and functions, and not for rows.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::error::{Result, bad};
use super::tokens::QueryTokens;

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
    Tables { namespace: Vec<String> },
    /// `SHOW SCHEMAS`.
    Namespaces,
    /// `SHOW FUNCTIONS`.
    Functions,
}

/// What the tokens ask for, with the pattern after any `LIKE`. They become a query that names the same table, if any.
pub(crate) fn take_request(tokens: &mut QueryTokens) -> Result<(StatementKind, Option<String>)> {
    use Keyword::{
        COLUMNS, CREATE, DESC, DESCRIBE, FROM, FUNCTIONS, IN, LIKE, SCHEMAS, SHOW, TABLE, TABLES,
    };
    let mut parser = QueryTokens::parser(&tokens.all);
    let first = parser.peek_token().span;
    if parser.parse_keyword(Keyword::EXPLAIN) {
        let has_options = parser.consume_token(&Token::LParen)
            && parser
                .parse_one_of_keywords(&[Keyword::TYPE, Keyword::FORMAT])
                .is_some();
        if has_options {
            let remedy = "Write EXPLAIN or EXPLAIN ANALYZE, and then the query.";
            return Err(bad(
                "EXPLAIN has no TYPE or FORMAT here",
                remedy,
                Some(tokens.place(first)),
            ));
        }
        return Ok((StatementKind::Rows, None));
    }
    let request = if parser.parse_one_of_keywords(&[DESCRIBE, DESC]).is_some() {
        let _: bool = parser.parse_keyword(TABLE);
        let _: Option<Keyword> =
            parser.parse_one_of_keywords(&[Keyword::EXTENDED, Keyword::FORMATTED]);
        StatementKind::Columns
    } else if !parser.parse_keyword(SHOW) {
        return Ok((StatementKind::Rows, None));
    } else if parser.parse_keywords(&[COLUMNS, FROM]) || parser.parse_keywords(&[COLUMNS, IN]) {
        StatementKind::Columns
    } else if parser.parse_keywords(&[CREATE, TABLE]) {
        StatementKind::Definition
    } else if parser.parse_keyword(FUNCTIONS) {
        StatementKind::Functions
    } else if let Some(listed) = parser.parse_one_of_keywords(&[TABLES, SCHEMAS]) {
        let name = parser
            .parse_one_of_keywords(&[FROM, IN])
            .map(|_| parser.parse_object_name(false));
        let name = name
            .transpose()
            .map_err(|error| tokens.syntax_error(error))?;
        let parts = name
            .iter()
            .flat_map(|name| &name.0)
            .filter_map(|part| Some(part.as_ident()?.value.clone()));
        if listed == TABLES {
            StatementKind::Tables {
                namespace: parts.collect(),
            }
        } else {
            StatementKind::Namespaces
        }
    } else if parser
        .peek_token()
        .to_string()
        .eq_ignore_ascii_case("partitions")
    {
        let remedy = r#"Write SELECT * FROM "t$partitions"."#;
        return Err(bad(
            "an Iceberg table's partitions are in a metadata table",
            remedy,
            None,
        ));
    } else {
        let remedy = "Write SHOW TABLES, SHOW SCHEMAS, SHOW COLUMNS FROM t, SHOW CREATE TABLE t or SHOW FUNCTIONS.";
        return Err(bad(
            "that cannot be shown here",
            remedy,
            Some(tokens.place(parser.peek_token().span)),
        ));
    };
    let mut query = vec![Token::make_keyword("SELECT")];
    let mut table = Vec::new();
    if matches!(request, StatementKind::Columns | StatementKind::Definition) {
        query.extend([Token::Mul, Token::make_keyword("FROM")]);
        while !parser.peek_keyword(LIKE)
            && !matches!(parser.peek_token().token, Token::EOF | Token::SemiColon)
        {
            table.push(parser.next_token());
        }
    } else {
        query.push(Token::make_keyword("NULL"));
    }
    let pattern = parser
        .parse_keyword(LIKE)
        .then(|| parser.parse_literal_string());
    let pattern = pattern
        .transpose()
        .map_err(|error| tokens.syntax_error(error))?;
    let _: bool = parser.consume_token(&Token::SemiColon);
    parser
        .expect_token(&Token::EOF)
        .map_err(|error| tokens.syntax_error(error))?;
    tokens.all = query
        .into_iter()
        .map(|token| TokenWithSpan::new(token, first))
        .chain(table)
        .collect();
    Ok((request, pattern))
}
