//! The SQL editor's colours and completions. The text is being typed, so nothing here expects it to be valid.

use std::ops::Range;

use icesonde_core::quoting::Engine;
use icesonde_core::sql_text::TextSpan;
use icesonde_protocol::scan::ColumnName;

const KEYWORDS: &str = "ALL ANALYZE AND AS ASC BETWEEN BY CASE CAST CREATE CROSS CURRENT DATE DELETE DESC DESCRIBE DISTINCT ELSE END ESCAPE EXCEPT EXCLUDE \
    EXISTS EXPLAIN FALSE FILTER FIRST FOLLOWING FOR FROM FULL GROUP HAVING ILIKE IN INNER INSERT INTERSECT INTERVAL INTO IS JOIN LAST \
    LEFT LIKE LIMIT NOT NULL NULLS OF OFFSET ON OR ORDER OUTER OVER PARTITION PARTITIONED PRECEDING QUALIFY RANGE RECURSIVE RIGHT ROW \
    ROWS SELECT SET SHOW TABLE TABLES THEN TIMESTAMP TRUE UNBOUNDED UNION UNNEST UPDATE USING VALUES VERSION WHEN WHERE WINDOW WITH";
const MAX_OPTIONS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Plain,
    Word,
    Keyword,
    Function,
    Number,
    Text,
    /// A name in quotes.
    Quoted,
    Comment,
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS
        .split(' ')
        .any(|keyword| word.eq_ignore_ascii_case(keyword))
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Byte ranges that cover the text.
fn tokens(text: &str) -> impl Iterator<Item = (TokenKind, Range<usize>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let first = rest.chars().next()?;
        let until = |from: usize, end: &str| {
            rest[from..]
                .find(end)
                .map_or(rest.len(), |at| from + at + end.len())
        };
        let run = |holds: fn(char) -> bool| {
            rest.find(|character| !holds(character))
                .unwrap_or(rest.len())
        };
        let (kind, length) = match first {
            '-' if rest.starts_with("--") => {
                (TokenKind::Comment, rest.find('\n').unwrap_or(rest.len()))
            }
            '/' if rest.starts_with("/*") => (TokenKind::Comment, until(2, "*/")),
            '\'' => (TokenKind::Text, until(1, "'")),
            '"' | '`' => (TokenKind::Quoted, until(1, &rest[..1])),
            '0'..='9' => (
                TokenKind::Number,
                run(|character| is_word_character(character) || character == '.'),
            ),
            _ if is_word_character(first) => match rest.split_at(run(is_word_character)) {
                (word, _) if is_keyword(word) && !text[..start].ends_with('.') => {
                    (TokenKind::Keyword, word.len())
                }
                (word, after) => (
                    if after.starts_with('(') {
                        TokenKind::Function
                    } else {
                        TokenKind::Word
                    },
                    word.len(),
                ),
            },
            _ => (TokenKind::Plain, first.len_utf8()),
        };
        start += length;
        Some((kind, start - length..start))
    })
}

/// Whether it begins as a statement that changes a table.
pub fn is_change(text: &str) -> bool {
    let first =
        tokens(text).find(|(kind, _)| !matches!(kind, TokenKind::Plain | TokenKind::Comment));
    first.is_some_and(|(_, word)| {
        [
            "create", "insert", "update", "delete", "merge", "truncate", "drop", "alter", "call",
            "optimize", "vacuum",
        ]
        .iter()
        .any(|verb| text[word.clone()].eq_ignore_ascii_case(verb))
    })
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColouredToken {
    pub kind: TokenKind,
    pub is_wrong: bool,
    pub text: String,
}

/// The whole text, in pieces of one look.
pub fn highlight(text: &str, wrong: Option<TextSpan>) -> Vec<ColouredToken> {
    let (mut pieces, mut position) = (Vec::<ColouredToken>::new(), 0);
    for (kind, range) in tokens(text) {
        let kind = if matches!(kind, TokenKind::Word | TokenKind::Quoted) {
            TokenKind::Plain
        } else {
            kind
        };
        for character in text[range].chars() {
            let is_wrong = wrong.is_some_and(|wrong| (wrong.start..wrong.end).contains(&position));
            match pieces
                .last_mut()
                .filter(|last| (last.kind, last.is_wrong) == (kind, is_wrong))
            {
                Some(last) => last.text.push(character),
                None => pieces.push(ColouredToken {
                    kind,
                    is_wrong,
                    text: character.into(),
                }),
            }
            position += 1;
        }
    }
    pieces
}

/// Both from 1.
pub fn line_and_column(text: &str, span: TextSpan) -> (usize, usize) {
    text.chars()
        .take(span.start as usize)
        .fold((1, 1), |(line, column), character| {
            if character == '\n' {
                (line + 1, 1)
            } else {
                (line, column + 1)
            }
        })
}

/// As it must be written in a query.
pub fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(is_word_character)
        && name.starts_with(|first: char| !first.is_numeric())
        && !is_keyword(name);
    if is_plain {
        name.to_owned()
    } else {
        Engine::Trino.quoted_name(name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Completion {
    /// The byte at which the text to replace starts. It ends at the caret.
    pub start: usize,
    /// What to insert, and what it is.
    pub options: Vec<(String, String)>,
}

/// `before` is the text up to the caret. Unless `is_asked`, nothing is offered for an empty word or a whole one.
pub fn complete(
    before: &str,
    columns: &[ColumnName],
    tables: &[String],
    is_asked: bool,
) -> Option<Completion> {
    let typed_tokens: Vec<_> = tokens(before).collect();
    let (start, typed) = match typed_tokens.last() {
        Some((TokenKind::Word | TokenKind::Keyword, range)) => {
            (range.start, &before[range.clone()])
        }
        Some((TokenKind::Plain, _)) | None if is_asked || before.ends_with('.') => {
            (before.len(), "")
        }
        _ => return None,
    };
    let mut earlier = typed_tokens
        .iter()
        .rev()
        .filter(|(_, range)| range.start < start)
        .map(|(_, range)| before[range.clone()].trim())
        .filter(|token| !token.is_empty());
    let (last, before_last) = (
        earlier.next().unwrap_or_default(),
        earlier.next().unwrap_or_default().trim_matches(['"', '`']),
    );
    let is_from = |word: &str| {
        ["from", "join"]
            .iter()
            .any(|keyword| word.eq_ignore_ascii_case(keyword))
    };
    let fields_under = |parent: Option<&str>| {
        let inside = columns.iter().filter(|column| {
            column
                .path
                .iter()
                .rev()
                .nth(1)
                .map(|name| name.to_lowercase())
                == parent.map(str::to_lowercase)
        });
        Vec::from_iter(
            inside
                .filter_map(|column| Some((quoted(column.path.last()?), column.type_name.clone()))),
        )
    };
    let tables_under =
        |prefix: &str| {
            Vec::from_iter(tables.iter().filter_map(|name| {
                Some((name.strip_prefix(prefix)?.to_owned(), "table".to_owned()))
            }))
        };
    let candidates = match last {
        _ if is_from(last) => tables_under(""),
        "." if earlier.next().is_some_and(is_from) => tables_under(&format!("{before_last}.")),
        "." => Some(fields_under(Some(before_last)))
            .filter(|fields| !fields.is_empty())
            .unwrap_or_else(|| fields_under(None)),
        _ => fields_under(None)
            .into_iter()
            .chain(
                KEYWORDS
                    .split(' ')
                    .filter(|_| typed.len() > 1)
                    .map(|word| (word.to_owned(), String::new())),
            )
            .collect(),
    };
    let (typed, bare) = (typed.to_lowercase(), |name: &str| {
        name.trim_matches('"').to_lowercase()
    });
    let mut options = Vec::new();
    for starts_with_it in [true, false] {
        let fits = |(name, what): &&(String, String)| {
            if starts_with_it {
                bare(name).starts_with(&typed)
            } else {
                typed.len() > 2 && !what.is_empty() && bare(name).contains(&typed)
            }
        };
        candidates.iter().filter(fits).for_each(|column| {
            options.extend(
                (!options.contains(column) && options.len() < MAX_OPTIONS).then(|| column.clone()),
            )
        });
    }
    let is_whole = is_keyword(&typed)
        || candidates
            .iter()
            .any(|(name, _)| name.to_lowercase() == typed);
    (!options.is_empty() && (is_asked || !is_whole)).then_some(Completion { start, options })
}
