//! Reads columns, types and partition fields as they are typed: under Iceberg's names, or Spark's
//! or Trino's.

use std::collections::HashSet;

use icesonde_core::{Problem, Result};
use icesonde_spec::partition::Transform;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Whitespace};

use crate::syntax;
use crate::syntax::Quotes;
use crate::words::{TokenCursor, tokens};

const MAX_DEPTH: usize = 16;
const TYPE_REMEDY: &str = "Write a type as long, string, decimal(9, 2), date, timestamptz, \
    list<int>, map<string, double> or struct<city: string>.";
const TERM_REMEDY: &str = "Write the fields as region, day(ts), bucket(16, id), truncate(4, name).";
const TYPE_ALIASES: [(&str, &str); 12] = [
    ("bigint", "long"),
    ("integer", "int"),
    ("smallint", "int"),
    ("tinyint", "int"),
    ("real", "float"),
    ("bool", "boolean"),
    ("varchar", "string"),
    ("text", "string"),
    ("varbinary", "binary"),
    ("numeric", "decimal"),
    ("timestamp_ntz", "timestamp"),
    ("timestamp_ltz", "timestamptz"),
];

/// A parser of columns and partition fields. The types are Iceberg's, which sqlparser's own
/// `parse_data_type` does not know.
struct DdlParser {
    tokens: sqlparser::parser::Parser<'static>,
    /// The advice that a syntax error gets.
    remedy: &'static str,
}

impl DdlParser {
    /// A line break outside all brackets counts as a comma.
    fn new(text: &str, remedy: &'static str) -> Result<Self> {
        let spanned = syntax::tokenize(text.trim_start_matches('\u{feff}'), Quotes::Resolved)
            .map_err(|error| {
                Problem::bad_input(error.message.to_lowercase())
                    .with_remedy(remedy)
                    .caused_by(error)
            })?;
        let mut tokens = Vec::new();
        let mut depth = 0;
        for TokenWithSpan { token, .. } in spanned {
            match token {
                Token::Whitespace(Whitespace::Newline | Whitespace::SingleLineComment { .. })
                    if depth == 0 =>
                {
                    tokens.push(Token::Comma)
                }
                Token::Whitespace(_) => {}
                Token::ShiftRight => {
                    tokens.extend([Token::Gt, Token::Gt]);
                    depth -= 2;
                }
                token => {
                    depth += i32::from(matches!(token, Token::LParen | Token::Lt))
                        - i32::from(matches!(token, Token::RParen | Token::Gt));
                    tokens.push(token);
                }
            }
        }
        Ok(Self {
            tokens: syntax::parser(tokens.into_iter().map(TokenWithSpan::wrap).collect()),
            remedy,
        })
    }

    /// Takes an opening bracket, as a list in a statement has, and gives the bracket that must then
    /// close the text.
    fn take_opening_bracket(&mut self) -> Option<&'static Token> {
        self.take(&Token::LParen).then_some(&Token::RParen)
    }

    /// Gives `read` back, or fails if anything but commas and semicolons is left.
    fn finish<T>(&mut self, read: T) -> Result<T> {
        while self.take(&Token::Comma) || self.take(&Token::SemiColon) {}
        if self.peek().is_none() {
            Ok(read)
        } else {
            Err(self.expected("the end"))
        }
    }

    fn expected(&self, what: &str) -> Problem {
        let found = self
            .peek()
            .map_or("the end".to_owned(), |token| format!("\"{token}\""));
        Problem::bad_input(format!("{what} was expected, not {found}")).with_remedy(self.remedy)
    }

    fn peek(&self) -> Option<&Token> {
        Some(&self.tokens.peek_token_ref().token).filter(|token| **token != Token::EOF)
    }

    fn take(&mut self, token: &Token) -> bool {
        self.tokens.consume_token(token)
    }

    fn expect(&mut self, token: &Token) -> Result<()> {
        if self.take(token) {
            Ok(())
        } else {
            Err(self.expected(&format!("\"{token}\"")))
        }
    }

    fn take_keywords(&mut self, keywords: &[Keyword]) -> bool {
        self.tokens.parse_keywords(keywords)
    }

    fn word(&mut self, what: &str) -> Result<String> {
        let word = match self.peek() {
            Some(Token::Word(word)) if !word.value.is_empty() => word.value.clone(),
            _ => return Err(self.expected(what)),
        };
        self.tokens.advance_token();
        Ok(word)
    }

    fn number(&mut self) -> Option<u32> {
        let Some(Token::Number(digits, _)) = self.peek() else {
            return None;
        };
        let number = digits.parse::<i32>().ok()?;
        self.tokens.advance_token();
        Some(number.unsigned_abs())
    }

    /// Reads numbers such as `(9, 2)` or `[16]`, if they follow.
    fn parameters(&mut self) -> Result<Vec<u32>> {
        let brackets = [
            (Token::LParen, Token::RParen),
            (Token::LBracket, Token::RBracket),
        ];
        let Some((_, close)) = brackets.into_iter().find(|(open, _)| self.take(open)) else {
            return Ok(Vec::new());
        };
        let mut numbers = Vec::new();
        while numbers.is_empty() || self.take(&Token::Comma) {
            numbers.push(
                self.number()
                    .ok_or_else(|| self.expected("a whole number"))?,
            );
        }
        self.expect(&close)?;
        Ok(numbers)
    }

    /// Reads items with commas between them up to `end`, or with no `end` to the end of the text.
    fn list<T>(
        &mut self,
        end: Option<&Token>,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            while self.take(&Token::Comma) {}
            if self.peek() == end {
                self.tokens.advance_token();
                return Ok(items);
            }
            items.push(item(self)?);
            if self.peek() != end {
                self.expect(&Token::Comma)?;
            }
        }
    }

    fn fields(&mut self, end: Option<&Token>, depth: usize) -> Result<Vec<NestedField>> {
        let fields = self.list(end, |parser| {
            let name = parser.word("a column's name")?;
            parser.take(&Token::Colon);
            let mut field = parser.field(&name, depth)?;
            if parser.take_keywords(&[Keyword::COMMENT]) {
                let Some(Token::SingleQuotedString(doc)) = parser.peek().cloned() else {
                    return Err(parser.expected("a comment in single quotes"));
                };
                parser.tokens.advance_token();
                field.doc = Some(doc);
            }
            Ok(field)
        })?;
        if fields.is_empty() {
            return Err(no_columns_problem());
        }

        let mut names = HashSet::new();
        match fields
            .iter()
            .find(|field| !names.insert(field.name.to_lowercase()))
        {
            Some(duplicate) => Err(Problem::bad_input(format!(
                "two columns are called {}, ignoring case",
                duplicate.name
            ))),
            None => Ok(fields),
        }
    }

    /// Reads a type, and then `NOT NULL` if the field is required.
    fn field(&mut self, name: &str, depth: usize) -> Result<NestedField> {
        let field = NestedField::optional(0, name, self.field_type(depth)?);
        let required = self.take_keywords(&[Keyword::NOT, Keyword::NULL]);
        if required && field.field_type == PrimitiveType::Unknown.into() {
            return Err(Problem::bad_input(
                "a column of type unknown contains only nulls",
            ));
        }
        Ok(NestedField { required, ..field })
    }

    fn field_type(&mut self, depth: usize) -> Result<Type> {
        let name = self.word("a type")?.to_lowercase();
        if !["struct", "row", "list", "array", "map"].contains(&&*name) {
            return self.primitive(&name).map(Type::Primitive);
        }
        if depth == MAX_DEPTH {
            return Err(Problem::bad_input(format!(
                "the type is nested past the limit of {MAX_DEPTH} levels"
            )));
        }
        let close = if self.take(&Token::LParen) {
            Token::RParen
        } else {
            self.expect(&Token::Lt)?;
            Token::Gt
        };
        let nested = match &*name {
            "struct" | "row" => return self.fields(Some(&close), depth + 1).map(Type::Struct),
            "map" => {
                let key = NestedField {
                    required: true,
                    ..self.field("key", depth + 1)?
                };
                self.expect(&Token::Comma)?;
                Type::Map(Box::new([key, self.field("value", depth + 1)?]))
            }
            _ => Type::List(Box::new(self.field("element", depth + 1)?)),
        };
        self.expect(&close)?;
        Ok(nested)
    }

    fn primitive(&mut self, typed: &str) -> Result<PrimitiveType> {
        use PrimitiveType::*;
        let name = TYPE_ALIASES
            .iter()
            .find(|(alias, _)| *alias == typed)
            .map_or(typed, |(_, name)| name);
        let parameters = self.parameters()?;
        let decimal = |precision: u32, scale: u32| {
            ((1..=38).contains(&precision) && scale <= precision).then_some(Decimal {
                precision: precision as u8,
                scale: scale as u8,
            })
        };
        let known = match (name, &parameters[..]) {
            ("decimal", [precision]) => decimal(*precision, 0),
            ("decimal", [precision, scale]) => decimal(*precision, *scale),
            ("fixed", [length]) if *length > 0 => Some(Fixed(*length)),
            ("timestamp", [] | [6]) => Some(
                if self.take_keywords(&[Keyword::WITH, Keyword::TIME, Keyword::ZONE]) {
                    Timestamptz
                } else {
                    Timestamp
                },
            ),
            ("time", [6]) => Some(Time),
            // As in Spark, the length is not kept.
            ("string" | "char", [_]) => Some(String),
            ("double", []) if self.take_keywords(&[Keyword::PRECISION]) => Some(Double),
            (_, []) => Some(PrimitiveType::parse(name)).filter(|known| !matches!(known, Other(_))),
            _ => None,
        };
        match known {
            None if name == "decimal" => Err(Problem::bad_input(
                "a decimal needs a precision of 1 to 38, and a scale no greater",
            )
            .with_remedy("Write it as decimal(9, 2).")),
            None => Err(
                Problem::bad_input(format!("{typed} is not an Iceberg type in this form"))
                    .with_remedy(TYPE_REMEDY),
            ),

            Some(known) => Ok(known),
        }
    }

    fn path(&mut self, first: String) -> Result<Vec<String>> {
        let mut path = vec![first];
        while self.take(&Token::Period) {
            path.push(self.word("a column's name")?);
        }
        Ok(path)
    }

    fn term(&mut self) -> Result<PartitionTerm> {
        let first = self.word("a column or a transform")?;
        let mut width = if self.peek() == Some(&Token::LBracket) {
            self.parameters()?.pop()
        } else {
            None
        };
        if !self.take(&Token::LParen) {
            if width.is_some() {
                return Err(self.expected("\"(\""));
            }
            return Ok(PartitionTerm {
                transform: Transform::Identity,
                column: self.path(first)?,
            });
        }

        // Spark writes the width before the column, and Trino after it.
        if width.is_none()
            && let Some(number) = self.number()
        {
            self.expect(&Token::Comma)?;
            width = Some(number);
        }
        let top_level = self.word("a column's name")?;
        let column = self.path(top_level)?;
        if width.is_none() && self.take(&Token::Comma) {
            width = Some(
                self.number()
                    .ok_or_else(|| self.expected("a whole number"))?,
            );
        }

        let name = first.to_lowercase();
        let transform = Transform::from(match width {
            Some(width) => format!("{name}[{width}]"),
            None => name.trim_end_matches('s').to_owned(),
        });
        if matches!(
            transform,
            Transform::Unknown(_) | Transform::Void | Transform::Bucket(0) | Transform::Truncate(0)
        ) {
            return Err(
                Problem::bad_input(format!("{first} is not a transform in this form"))
                    .with_remedy(TERM_REMEDY),
            );
        }
        self.expect(&Token::RParen)?;
        Ok(PartitionTerm { transform, column })
    }
}

/// A transform of a column, which is named and not yet bound to a schema.
#[derive(Clone, PartialEq)]
pub struct PartitionTerm {
    /// What is made of the column's values.
    pub transform: Transform,
    /// The column's path, from the top.
    pub column: Vec<String>,
}

/// A key of a sort order, as it is typed.
#[derive(Clone, PartialEq)]
pub struct SortTerm {
    /// What is sorted by.
    pub term: PartitionTerm,
    /// Whether the greatest value comes first.
    pub is_descending: bool,
    /// Whether nulls come after all values.
    pub has_nulls_last: bool,
}

/// The word for a spec with no fields.
pub const NO_TERMS: &str = "none";

/// Reads a list of columns. Their ids are 0, and their types may be of any format version.
pub fn parse_columns(text: &str) -> Result<Vec<NestedField>> {
    let mut parser = DdlParser::new(text, TYPE_REMEDY)?;
    let end = parser.take_opening_bracket();
    let fields = parser.fields(end, 0)?;
    parser.finish(fields)
}

/// Reads one column's type, as [`columns`] does.
pub fn parse_column(name: &str, type_text: &str) -> Result<NestedField> {
    let mut parser = DdlParser::new(type_text, TYPE_REMEDY)?;
    let field = parser.field(name, 0)?;
    parser.finish(field)
}

/// Refuses a type that holds one of a later format version than the table's.
pub fn check_format_version(field_type: &Type, format_version: u32) -> Result<()> {
    use PrimitiveType::{Spatial, TimestampNs, TimestamptzNs, Unknown, Variant};
    if format_version < 3
        && matches!(
            field_type,
            Type::Primitive(TimestampNs | TimestamptzNs | Unknown | Variant | Spatial(_))
        )
    {
        return Err(Problem::bad_input(format!(
            "the type {field_type} needs format version 3, and the table has version \
             {format_version}"
        )));
    }
    field_type
        .children()
        .iter()
        .try_for_each(|child| check_format_version(&child.field_type, format_version))
}

/// Reads partition fields, or the word [`NO_TERMS`].
pub fn parse_partition_terms(text: &str) -> Result<Vec<PartitionTerm>> {
    if text.eq_ignore_ascii_case(NO_TERMS) {
        return Ok(Vec::new());
    }
    let terms = DdlParser::new(text, TERM_REMEDY).and_then(|mut parser| {
        let end = parser.take_opening_bracket();
        let terms = parser.list(end, DdlParser::term)?;
        parser.finish(terms)
    });
    if terms.is_err() && text.contains('%') {
        let remedy = "Make it a column, as in SELECT *, id % 10 AS part FROM …, and partition by \
            that. Or use bucket(10, id), which queries on id then prune by themselves.";
        return Err(
            Problem::bad_input("Iceberg has no transform for a remainder").with_remedy(remedy),
        );
    }
    terms
}

/// Reads sort keys, such as `region, ts desc nulls last`.
pub fn parse_sort_terms(text: &str) -> Result<Vec<SortTerm>> {
    TokenCursor(&tokens(text)?)
        .items()
        .into_iter()
        .map(sort_term)
        .collect()
}

fn sort_term(item: TokenCursor) -> Result<SortTerm> {
    let before = |word| Some(item.split_at_keyword(word)?.0).filter(|term| !term.is_empty());
    let term = ["asc", "desc", "nulls"]
        .into_iter()
        .find_map(before)
        .unwrap_or(item);
    let mut rest = TokenCursor(&item.0[term.0.len()..]);
    let is_descending = !rest.take("asc") && rest.take("desc");
    let has_nulls_last = rest.take("nulls last") || !rest.take("nulls first") && is_descending;
    match parse_partition_terms(&term.text())?.pop() {
        Some(term) if rest.is_empty() => Ok(SortTerm {
            term,
            is_descending,
            has_nulls_last,
        }),
        _ => Err(
            Problem::bad_input(format!("{} is not a sort key", item.text()))
                .with_remedy("Write the sort keys as region, ts desc nulls last."),
        ),
    }
}

/// Makes the error for a table or a struct with no columns.
pub fn no_columns_problem() -> Problem {
    Problem::bad_input("no column was given")
        .with_remedy("Write the columns as id long not null, name string.")
}
