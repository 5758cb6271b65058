//! Trino's grammar for sqlparser, with the forms of Spark and DataFusion that do not clash with it.

use std::any::TypeId;

use sqlparser::ast::{CastKind, DataType, Expr, Ident, ObjectName};
use sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

/// The dialect in which every query, filter and statement is read.
#[derive(Debug)]
pub struct TrinoDialect;

macro_rules! supported {
    ($($feature:ident),* $(,)?) => {
        $(fn $feature(&self) -> bool {
            true
        })*
    };
}

impl Dialect for TrinoDialect {
    /// The parser reads `UNNEST` and other standard forms only for dialects that it knows.
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_delimited_identifier_start(&self, character: char) -> bool {
        GenericDialect.is_delimited_identifier_start(character)
    }

    fn is_identifier_start(&self, character: char) -> bool {
        GenericDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        GenericDialect.is_identifier_part(character)
    }

    supported! {
        allow_extract_custom,
        support_map_literal_syntax,
        supports_array_typedef_with_brackets,
        supports_comma_separated_trim,
        supports_dictionary_syntax,
        supports_filter_during_aggregation,
        supports_from_first_select,
        supports_group_by_expr,
        supports_group_by_with_modifier,
        supports_interval_options,
        supports_lambda_functions,
        supports_left_associative_joins_without_parens,
        supports_numeric_literal_underscores,
        supports_parens_around_table_factor,
        supports_projection_trailing_commas,
        supports_select_expr_star,
        supports_select_wildcard_except,
        supports_select_wildcard_exclude,
        supports_select_wildcard_replace,
        supports_string_escape_constant,
        supports_struct_literal,
        supports_unicode_string_literal,
        supports_values_as_table_factor,
        supports_window_clause_named_window_reference,
        supports_window_function_null_treatment_arg,
    }

    /// `||` binds less tightly than `+`.
    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        (parser.peek_token_ref().token == Token::StringConcat)
            .then(|| Ok(self.prec_value(Precedence::PlusMinus) - 1))
    }

    /// The parser's own rule takes all that follows `IS DISTINCT FROM` for its right side, even an
    /// `AND`.
    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        _: u8,
    ) -> Option<Result<Expr, ParserError>> {
        let make = if parser.parse_keywords(&[Keyword::IS, Keyword::DISTINCT, Keyword::FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[
            Keyword::IS,
            Keyword::NOT,
            Keyword::DISTINCT,
            Keyword::FROM,
        ]) {
            Expr::IsNotDistinctFrom
        } else {
            return parser
                .maybe_parse(|parser| list_after_subquery(parser, left))
                .transpose();
        };
        let right = parser.parse_subexpr(self.prec_value(Precedence::Eq));
        Some(right.map(|right| make(left.clone().into(), right.into())))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let [Token::Word(word), Token::LParen, third] = parser.peek_tokens() else {
            return None;
        };
        let is_query = match third {
            Token::Word(word) => matches!(word.keyword, Keyword::SELECT | Keyword::WITH),
            _ => false,
        };
        match word.keyword {
            Keyword::CAST => Some(cast(parser, CastKind::Cast)),
            Keyword::TRY_CAST => Some(cast(parser, CastKind::TryCast)),
            // Spark writes array(1, 2).
            Keyword::ARRAY if !is_query => {
                let name = word.into_ident(parser.next_token().span);
                Some(parser.parse_function(ObjectName::from(vec![name])))
            }
            _ => None,
        }
    }
}

/// Reads `IN ((SELECT 1), 2)`, in which the parser would expect nothing after the subquery.
fn list_after_subquery(parser: &mut Parser, left: &Expr) -> Result<Expr, ParserError> {
    let other_form = || ParserError::ParserError(String::new());
    let negated = parser.parse_keyword(Keyword::NOT);
    if !parser.parse_keyword(Keyword::IN) || !starts_list_with_subquery(parser) {
        return Err(other_form());
    }
    parser.advance_token();
    let list = parser.parse_comma_separated(Parser::parse_expr)?;
    parser.expect_token(&Token::RParen)?;
    if list.len() < 2 {
        Err(other_form())
    } else {
        Ok(Expr::InList {
            expr: left.clone().into(),
            list,
            negated,
        })
    }
}

fn starts_list_with_subquery(parser: &Parser) -> bool {
    let [Token::LParen, Token::LParen, third] = parser.peek_tokens() else {
        return false;
    };
    matches!(third, Token::Word(word) if word.keyword == Keyword::SELECT)
}

/// Reads a cast. The parser does not know `ROW(a integer)` or `MAP(varchar, integer)`. Such a type
/// is kept as its text.
fn cast(parser: &mut Parser, kind: CastKind) -> Result<Expr, ParserError> {
    parser.advance_token();
    parser.expect_token(&Token::LParen)?;
    let expr = Box::new(parser.parse_expr()?);
    parser.expect_keyword(Keyword::AS)?;
    let is_nested = matches!(parser.peek_tokens(), [Token::Word(word), Token::LParen | Token::Lt]
        if matches!(word.keyword, Keyword::ROW | Keyword::ARRAY | Keyword::MAP | Keyword::STRUCT));
    let data_type = if is_nested {
        nested_type(parser)
    } else {
        parser.parse_data_type()?
    };
    parser.expect_token(&Token::RParen)?;
    Ok(Expr::Cast {
        kind,
        expr,
        data_type,
        array: false,
        format: None,
    })
}

/// Takes the tokens up to the cast's closing bracket.
fn nested_type(parser: &mut Parser) -> DataType {
    let mut text = String::new();
    let mut depth = 0;
    loop {
        let token = parser.peek_token().token;
        match token {
            Token::EOF => break,
            Token::RParen if depth == 0 => break,
            Token::RParen => depth -= 1,
            Token::LParen => depth += 1,
            Token::Word(_) | Token::Number(..)
                if !text.is_empty() && !text.ends_with(['(', '<']) =>
            {
                text.push(' ')
            }
            _ => {}
        }
        text += &token.to_string();
        parser.advance_token();
    }
    DataType::Custom(ObjectName::from(vec![Ident::new(text)]), Vec::new())
}
