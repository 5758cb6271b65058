//! The same query for Spark and for Trino: the user's own text, with the tables' names and the quotes changed, and with
//! the zone and the order of nulls spelled out.

use icesonde_core::quoting::Engine;
use icesonde_core::relation::MetadataTable;
use icesonde_core::sql_text::{EngineQueries, TextSpan};
use icesonde_core::{FileType, SnapshotId};
use sqlparser::keywords::{Keyword, RESERVED_FOR_TABLE_ALIAS};
use sqlparser::tokenizer::Token;

use super::parsed::ParsedQuery;
use super::requests::StatementKind;
use super::tables::TableUse;

/// One of a query's tables, as other engines know it.
#[derive(Debug, Clone)]
pub enum EngineRelation {
    Table {
        name: Vec<String>,
        part: Option<MetadataTable>,
        snapshot: Option<SnapshotId>,
    },
    Files {
        location: String,
    },
}

/// A name as the engine reads it, in quotes only if it needs them.
pub fn sql_name(engine: Engine, name: &str) -> String {
    let is_plain = name
        .chars()
        .all(|one| one.is_ascii_alphanumeric() || one == '_')
        && name.starts_with(|first: char| !first.is_ascii_digit());
    let is_reserved = matches!(Token::make_keyword(name), Token::Word(word) if RESERVED_FOR_TABLE_ALIAS.contains(&word.keyword));
    if is_plain && !is_reserved {
        name.to_owned()
    } else {
        engine.quoted_name(name)
    }
}

fn table(engine: Engine, used: &TableUse, foreign: &EngineRelation) -> String {
    let (mut parts, snapshot) = match foreign {
        EngineRelation::Table { name, snapshot, .. } => (name.clone(), *snapshot),
        // Trino reads files only through a table that is declared over them.
        EngineRelation::Files { .. } if engine == Engine::Trino => (
            used.implied_alias
                .iter()
                .cloned()
                .chain(used.name.last().cloned())
                .take(1)
                .collect(),
            None,
        ),
        EngineRelation::Files { location } => {
            let format = match FileType::of(location) {
                Some(FileType::Csv) => "csv",
                Some(FileType::JsonLines) => "json",
                _ => "parquet",
            };
            (vec![format.to_owned(), location.clone()], None)
        }
    };
    if let (
        EngineRelation::Table {
            part: Some(part), ..
        },
        Some(last),
    ) = (foreign, parts.last_mut())
    {
        match engine {
            Engine::Spark => parts.push(part.name().to_owned()),
            _ => *last = format!("{last}${}", part.name()),
        }
    }
    let version = snapshot
        .map(|id| format!(" FOR VERSION AS OF {id}"))
        .unwrap_or_default();
    let alias = used
        .implied_alias
        .as_ref()
        .filter(|alias| Some(*alias) != parts.last())
        .map(|alias| format!(" AS {}", sql_name(engine, alias)));
    format!(
        "{}{version}{}",
        Vec::from_iter(parts.iter().map(|part| sql_name(engine, part))).join("."),
        alias.unwrap_or_default()
    )
}

impl ParsedQuery {
    /// `foreign` has one item for each of [`Self::tables`].
    pub fn handoff(&self, foreign: &[EngineRelation]) -> EngineQueries {
        // Their changelogs refuse delete files, and are not net. Nor have they `read_csv`.
        if self.request != StatementKind::Rows
            || self
                .tables
                .iter()
                .any(|used| used.between.is_some() || used.csv.is_some())
        {
            return EngineQueries::default();
        }
        let write = |engine: Engine| {
            let names = self.tokens.all.iter().filter_map(|one| match &one.token {
                Token::Word(word) if word.quote_style.is_some() => {
                    Some((self.tokens.place(one.span), engine.quoted_name(&word.value)))
                }
                Token::SingleQuotedString(text) => {
                    Some((self.tokens.place(one.span), engine.string(text)))
                }
                _ => None,
            });
            let mut changes: Vec<_> = self
                .tables
                .iter()
                .zip(foreign)
                .map(|(used, foreign)| (used.place, table(engine, used, foreign)))
                .chain(names)
                .chain(if engine == Engine::Spark {
                    self.null_orders()
                } else {
                    Vec::new()
                })
                .collect();
            changes.sort_by_key(|(place, _)| place.start);
            let (mut text, mut done) = (String::new(), 0);
            for (place, new) in changes {
                if place.start >= done {
                    text += &(self.tokens.text_at(TextSpan {
                        start: done,
                        end: place.start,
                    }) + &new);
                    done = place.end;
                }
            }
            text += &self.tokens.text_at(TextSpan {
                start: done,
                end: u32::MAX,
            });
            format!("SET TIME ZONE 'UTC';\n{}", text.trim())
        };
        let is_only_trinos = |one: &EngineRelation| {
            matches!(
                one,
                EngineRelation::Table {
                    part: Some(MetadataTable::Properties),
                    ..
                }
            )
        };
        let spark = if foreign.iter().any(is_only_trinos) {
            String::new()
        } else {
            write(Engine::Spark)
        };
        EngineQueries {
            spark,
            trino: write(Engine::Trino),
        }
    }

    /// What to add after each key of an ORDER BY that leaves it unsaid. Nulls come last, which in Spark
    /// they do only in descending order.
    fn null_orders(&self) -> Vec<(TextSpan, String)> {
        use Keyword::{BY, DESC, FETCH, GROUPS, LIMIT, NULLS, OFFSET, ORDER, RANGE, ROWS};
        let all = Vec::from_iter(
            self.tokens
                .all
                .iter()
                .filter(|one| !matches!(one.token, Token::Whitespace(_))),
        );
        let keyword = |place: usize| {
            if let Token::Word(word) = &all.get(place)?.token {
                Some(word.keyword)
            } else {
                None
            }
        };
        let mut additions = Vec::new();
        for by in
            (1..all.len()).filter(|by| (keyword(by - 1), keyword(*by)) == (Some(ORDER), Some(BY)))
        {
            let (mut depth, mut start) = (0, by + 1);
            for place in by + 1..=all.len() {
                let token = all.get(place).map_or(&Token::EOF, |one| &one.token);
                let is_next_clause = place > start
                    && matches!(
                        keyword(place),
                        Some(LIMIT | OFFSET | FETCH | ROWS | RANGE | GROUPS)
                    );
                if depth == 0
                    && (is_next_clause
                        || matches!(
                            token,
                            Token::Comma | Token::RParen | Token::SemiColon | Token::EOF
                        ))
                {
                    let end = self.tokens.place(all[place - 1].span).end;
                    if keyword(place - 1) != Some(DESC) && keyword(place - 2) != Some(NULLS) {
                        additions.push((TextSpan { start: end, end }, " NULLS LAST".to_owned()));
                    }
                    start = place + 1;
                    if *token != Token::Comma {
                        break;
                    }
                }
                depth += i32::from(matches!(token, Token::LParen | Token::LBracket))
                    - i32::from(matches!(token, Token::RParen | Token::RBracket));
            }
        }
        additions
    }
}
