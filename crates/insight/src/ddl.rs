//! Columns, types and partition fields, as they are typed: under Iceberg's names, or Spark's or Trino's.

use std::collections::{HashSet, VecDeque};

use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::dialect::TrinoDialect;
use icesonde_spec::partition::Transform;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use serde_json::{Value as Json, json};
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

const MAX_DEPTH: usize = 16;
const TYPES: &str = "Write a type as long, string, decimal(9, 2), date, timestamptz, list<int>, map<string, double> or struct<city: string>.";
const TERMS: &str = "Write the fields as region, day(ts), bucket(16, id), truncate(4, name).";
const ALIASES: [(&str, &str); 12] = [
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

fn bad_input(detail: impl Into<String>) -> Problem {
    Problem::new(Cause::BadInput, detail)
}

struct Parser {
    tokens: VecDeque<Token>,
    format_version: u32,
    remedy: &'static str,
}

impl Parser {
    /// A line break outside all brackets counts as a comma.
    fn new(text: &str, format_version: u32, remedy: &'static str) -> Result<Self> {
        let read = Tokenizer::new(&TrinoDialect, text.trim_start_matches('\u{feff}')).tokenize();
        let (mut tokens, mut depth) = (VecDeque::new(), 0);
        for token in read.map_err(|error| bad_input(error.message.to_lowercase()).remedy(remedy))? {
            match token {
                Token::Whitespace(Whitespace::Newline | Whitespace::SingleLineComment { .. }) if depth == 0 => {
                    tokens.push_back(Token::Comma)
                }
                Token::Whitespace(_) => {}
                Token::ShiftRight => {
                    tokens.extend([Token::Gt, Token::Gt]);
                    depth -= 2;
                }
                token => {
                    depth += i32::from(matches!(token, Token::LParen | Token::Lt))
                        - i32::from(matches!(token, Token::RParen | Token::Gt));
                    tokens.push_back(token);
                }
            }
        }
        Ok(Self { tokens, format_version, remedy })
    }

    /// The bracket that must close the text, if it opens with one, as a list in a statement does.
    fn enclosure(&mut self) -> Option<&'static Token> {
        self.take(&Token::LParen).then_some(&Token::RParen)
    }

    fn finish<T>(&mut self, read: T) -> Result<T> {
        while self.take(&Token::Comma) || self.take(&Token::SemiColon) {}
        if self.tokens.is_empty() { Ok(read) } else { Err(self.expected("the end")) }
    }

    fn expected(&self, what: &str) -> Problem {
        let found = self.tokens.front().map_or("the end".to_owned(), |token| format!("\"{token}\""));
        bad_input(format!("{what} was expected, not {found}")).remedy(self.remedy)
    }

    fn take(&mut self, token: &Token) -> bool {
        self.tokens.pop_front_if(|next| next == token).is_some()
    }

    fn need(&mut self, token: &Token) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("\"{token}\""))) }
    }

    fn take_words(&mut self, words: &str) -> bool {
        let is_word = |(place, wanted): (usize, &str)| matches!(self.tokens.get(place), Some(Token::Word(word)) if word.value.eq_ignore_ascii_case(wanted));
        let holds = words.split(' ').enumerate().all(is_word);
        self.tokens.drain(..if holds { words.split(' ').count() } else { 0 });
        holds
    }

    fn word(&mut self, what: &str) -> Result<String> {
        match self.tokens.pop_front_if(|next| matches!(next, Token::Word(word) if !word.value.is_empty())) {
            Some(Token::Word(word)) => Ok(word.value),
            _ => Err(self.expected(what)),
        }
    }

    fn number(&mut self) -> Option<u32> {
        let Some(Token::Number(digits, _)) = self.tokens.front() else { return None };
        digits.parse::<i32>().ok().map(i32::unsigned_abs).inspect(|_| drop(self.tokens.pop_front()))
    }

    /// Such as `(9, 2)` or `[16]`, if they follow.
    fn parameters(&mut self) -> Result<Vec<u32>> {
        let brackets = [(Token::LParen, Token::RParen), (Token::LBracket, Token::RBracket)];
        let Some((_, close)) = brackets.into_iter().find(|(open, _)| self.take(open)) else { return Ok(Vec::new()) };
        let mut numbers = Vec::new();
        while numbers.is_empty() || self.take(&Token::Comma) {
            numbers.push(self.number().ok_or_else(|| self.expected("a whole number"))?);
        }
        self.need(&close).map(|()| numbers)
    }

    /// Up to `end`, or with none to the end of the text.
    fn list<T>(&mut self, end: Option<&Token>, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            while self.take(&Token::Comma) {}
            if self.tokens.front() == end {
                self.tokens.pop_front();
                return Ok(items);
            }
            items.push(item(self)?);
            if self.tokens.front() != end {
                self.need(&Token::Comma)?;
            }
        }
    }

    fn fields(&mut self, end: Option<&Token>, depth: usize) -> Result<Vec<NestedField>> {
        let fields = self.list(end, |parser| {
            let name = parser.word("a column's name")?;
            parser.take(&Token::Colon);
            let mut field = parser.field(&name, depth)?;
            if parser.take_words("comment") {
                let Some(Token::SingleQuotedString(doc)) = parser.tokens.front().cloned() else {
                    return Err(parser.expected("a comment in single quotes"));
                };
                field.doc = parser.tokens.pop_front().and(Some(doc));
            }
            Ok(field)
        })?;
        let mut names = HashSet::new();
        match fields.iter().find(|field| !names.insert(field.name.to_lowercase())) {
            _ if fields.is_empty() => {
                Err(bad_input("no column was given").remedy("Write them as id long not null, name string."))
            }
            Some(twin) => Err(bad_input(format!("two columns are called {}, in some letter case", twin.name))),
            None => Ok(fields),
        }
    }

    /// A type, and then `NOT NULL` if it is required.
    fn field(&mut self, name: &str, depth: usize) -> Result<NestedField> {
        let field = NestedField::optional(0, name, self.field_type(depth)?);
        match self.take_words("not null") {
            true if field.field_type == PrimitiveType::Unknown.into() => {
                Err(bad_input("a column of type unknown holds only nulls"))
            }
            required => Ok(NestedField { required, ..field }),
        }
    }

    fn field_type(&mut self, depth: usize) -> Result<Type> {
        let name = self.word("a type")?.to_lowercase();
        if !["struct", "row", "list", "array", "map"].contains(&&*name) {
            return self.primitive(&name).map(Type::Primitive);
        } else if depth == MAX_DEPTH {
            return Err(bad_input(format!("the type is nested past the limit of {MAX_DEPTH} levels")));
        }
        let close =
            if self.take(&Token::LParen) { Token::RParen } else { self.need(&Token::Lt).map(|()| Token::Gt)? };
        let nested = match &*name {
            "struct" | "row" => return self.fields(Some(&close), depth + 1).map(Type::Struct),
            "map" => {
                let key = NestedField { required: true, ..self.field("key", depth + 1)? };
                self.need(&Token::Comma)?;
                Type::Map(Box::new([key, self.field("value", depth + 1)?]))
            }
            _ => Type::List(Box::new(self.field("element", depth + 1)?)),
        };
        self.need(&close).map(|()| nested)
    }

    fn primitive(&mut self, typed: &str) -> Result<PrimitiveType> {
        use PrimitiveType::*;
        let (name, parameters) =
            (ALIASES.iter().find(|(alias, _)| *alias == typed).map_or(typed, |(_, name)| name), self.parameters()?);
        let decimal = |precision: u32, scale: u32| {
            ((1..=38).contains(&precision) && scale <= precision)
                .then_some(Decimal { precision: precision as u8, scale: scale as u8 })
        };
        let known = match (name, &parameters[..]) {
            ("decimal", [precision]) => decimal(*precision, 0),
            ("decimal", [precision, scale]) => decimal(*precision, *scale),
            ("fixed", [length]) if *length > 0 => Some(Fixed(*length)),
            ("timestamp", [] | [6]) => Some(if self.take_words("with time zone") { Timestamptz } else { Timestamp }),
            ("time", [6]) => Some(Time),
            // As in Spark, the length is not kept.
            ("string" | "char", [_]) => Some(String),
            ("double", []) if self.take_words("precision") => Some(Double),
            (_, []) => Some(PrimitiveType::parse(name)).filter(|known| !matches!(known, Other(_))),
            _ => None,
        };
        match known {
            None if name == "decimal" => {
                Err(bad_input("a decimal needs a precision of 1 to 38, and a scale no greater")
                    .remedy("Write it as decimal(9, 2)."))
            }
            None => Err(bad_input(format!("{typed} is not an Iceberg type in this form")).remedy(TYPES)),
            Some(TimestampNs | TimestamptzNs | Unknown | Variant | Spatial(_)) if self.format_version < 3 => {
                Err(bad_input(format!(
                    "the type {name} needs format version 3, and the table has version {}",
                    self.format_version
                )))
            }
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

    fn term(&mut self) -> Result<(Transform, Vec<String>)> {
        let first = self.word("a column or a transform")?;
        let mut width = if self.tokens.front() == Some(&Token::LBracket) { self.parameters()?.pop() } else { None };
        if !self.take(&Token::LParen) {
            return if width.is_some() {
                Err(self.expected("\"(\""))
            } else {
                Ok((Transform::Identity, self.path(first)?))
            };
        }
        if let Some(number) = self.number().filter(|_| width.is_none()) {
            width = self.need(&Token::Comma).map(|()| Some(number))?;
        }
        let column = self.word("a column's name").and_then(|name| self.path(name))?;
        if width.is_none() && self.take(&Token::Comma) {
            width = Some(self.number().ok_or_else(|| self.expected("a whole number"))?);
        }
        let name = first.to_lowercase();
        let transform =
            Transform::from(width.map_or(name.trim_end_matches('s').to_owned(), |width| format!("{name}[{width}]")));
        if matches!(transform, Transform::Unknown(_) | Transform::Void | Transform::Bucket(0) | Transform::Truncate(0))
        {
            return Err(bad_input(format!("{first} is not a transform in this form")).remedy(TERMS));
        }
        self.need(&Token::RParen).map(|()| (transform, column))
    }
}

/// Their ids are 0.
pub fn columns(text: &str, format_version: u32) -> Result<Vec<NestedField>> {
    let mut parser = Parser::new(text, format_version, TYPES)?;
    let end = parser.enclosure();
    parser.fields(end, 0).and_then(|fields| parser.finish(fields))
}

pub fn column(name: &str, type_text: &str, format_version: u32) -> Result<NestedField> {
    let mut parser = Parser::new(type_text, format_version, TYPES)?;
    parser.field(name, 0).and_then(|field| parser.finish(field))
}

/// Each is a transform, and its column's path.
pub fn terms(text: &str) -> Result<Vec<(Transform, Vec<String>)>> {
    let mut parser = Parser::new(text, 0, TERMS)?;
    let end = parser.enclosure();
    parser.list(end, Parser::term).and_then(|terms| parser.finish(terms))
}

/// In Java's order: each level before any that lies below it.
pub fn assign_ids(fields: &mut [NestedField], last_id: &mut i32) {
    for field in fields.iter_mut() {
        *last_id = last_id.saturating_add(1);
        field.id = *last_id;
    }
    for field in fields {
        assign_ids(field.field_type.children_mut(), last_id);
    }
}

pub fn field_json(field: &NestedField) -> Json {
    let mut json =
        json!({ "id": field.id, "name": field.name, "required": field.required, "type": type_json(&field.field_type) });
    field.doc.iter().for_each(|doc| json["doc"] = doc.clone().into());
    json
}

pub fn type_json(kind: &Type) -> Json {
    match kind {
        Type::Primitive(_) => kind.to_string().into(),
        Type::Struct(fields) => json!({ "type": "struct", "fields": Vec::from_iter(fields.iter().map(field_json)) }),
        Type::List(one) => {
            json!({ "type": "list", "element-id": one.id, "element": type_json(&one.field_type), "element-required": one.required })
        }
        Type::Map(pair) => json!({
            "type": "map",
            "key-id": pair[0].id,
            "key": type_json(&pair[0].field_type),
            "value-id": pair[1].id,
            "value": type_json(&pair[1].field_type),
            "value-required": pair[1].required,
        }),
    }
}
