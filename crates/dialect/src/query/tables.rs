//! The tables that a query reads. Each gets a one-part name, under which the SQL worker registers
//! it.

use std::ops::ControlFlow;

use icesonde_core::sql_text::TextSpan;
use icesonde_core::{FileType, file_name};
use sqlparser::ast::{
    Ident, ObjectName, Query, Statement, TableAlias, TableFactor, VisitMut, VisitorMut,
};
use sqlparser::tokenizer::{Span, Token};

use super::error::{Result, bad_input};
use super::table_functions;
use super::table_functions::{SnapshotRangeArguments, TableFunctionCall};
use super::time_travel::{AsOf, TimeTravelClause};
use super::tokens::QueryTokens;

/// One mention of a table, or of files, in a query.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableUse {
    /// The parts of the table's name without their quotes, or the location of the files.
    pub name: Vec<String>,
    /// What its time travel clause asks for, if it has one.
    pub as_of: Option<AsOf>,
    /// The range of snapshots, if it is named in `changes` or `appends`.
    pub snapshot_range: Option<SnapshotRangeArguments>,
    /// The other arguments, each with its name in lower case, if it is named in `read_csv`.
    pub csv_settings: Option<Vec<(String, String)>>,
    /// The one-part name that stands for it in the statement. Mentions that have the same name,
    /// arguments and version share it.
    pub key: String,
    /// Where it stands in the text, with its arguments and its time travel clause.
    pub span: TextSpan,
    /// What its columns are qualified by, if the query gives it no alias.
    pub(crate) implied_alias: Option<String>,
}

/// Lists the tables in the text's order, and replaces each name in the statement by its key. It
/// fails for a table function with wrong arguments.
pub(crate) fn find_and_rename(
    statement: &mut Statement,
    tokens: &QueryTokens,
    clauses: &[TimeTravelClause],
    key_prefix: &str,
) -> Result<Vec<TableUse>> {
    let mut finder = TableFinder {
        tokens,
        clauses,
        key_prefix,
        scopes: Vec::new(),
        tables: Vec::new(),
    };
    if let ControlFlow::Break(WrongCall { place, remedy }) = statement.visit(&mut finder) {
        return Err(bad_input(
            "the arguments are not valid",
            remedy,
            Some(place),
        ));
    }
    finder.tables.sort_by_key(|table| table.span.start);
    Ok(finder.tables)
}

/// A call of a table function with wrong arguments.
struct WrongCall {
    place: TextSpan,
    /// How to write the call.
    remedy: &'static str,
}

/// The CTEs of one query. Each can be named from those after it, and a recursive one from itself.
struct CteScope {
    names: Vec<String>,
    visited: usize,
    is_recursive: bool,
}

struct TableFinder<'a> {
    tokens: &'a QueryTokens,
    clauses: &'a [TimeTravelClause],
    key_prefix: &'a str,
    scopes: Vec<CteScope>,
    tables: Vec<TableUse>,
}

impl TableFinder<'_> {
    fn is_cte(&self, name: &str) -> bool {
        let mut visible = self.scopes.iter().flat_map(|scope| {
            scope
                .names
                .iter()
                .take(scope.visited + usize::from(scope.is_recursive))
        });
        visible.any(|cte| cte.to_lowercase() == name.to_lowercase())
    }

    /// Finds where a part of a name stands. The parser keeps no span for a name in single quotes.
    fn span_of(&self, part: &Ident) -> Span {
        if part.span != Span::empty() {
            return part.span;
        }
        let is_free = |span: Span| {
            self.tables
                .iter()
                .all(|table| table.span.start != self.tokens.place(span).start)
        };
        let quoted = self.tokens.all.iter().find(|spanned| {
            matches!(&spanned.token, Token::SingleQuotedString(text) if *text == part.value)
                && is_free(spanned.span)
        });
        quoted.map_or(part.span, |token| token.span)
    }
}

impl VisitorMut for TableFinder<'_> {
    type Break = WrongCall;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Self::Break> {
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables);
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        self.scopes.push(CteScope {
            names: ctes.map(|cte| cte.alias.name.value.clone()).collect(),
            visited: 0,
            is_recursive,
        });
        ControlFlow::Continue(())
    }

    /// A query's CTEs are the first queries inside it.
    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Self::Break> {
        self.scopes.pop();
        if let Some(outer) = self.scopes.last_mut() {
            outer.visited += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Self::Break> {
        let TableFactor::Table {
            name, alias, args, ..
        } = factor
        else {
            return ControlFlow::Continue(());
        };
        let parts: Vec<_> = name.0.iter().filter_map(|part| part.as_ident()).collect();
        let mut place = self.tokens.place(Span::union_iter(
            parts.iter().map(|part| self.span_of(part)),
        ));
        let clause = self
            .clauses
            .iter()
            .find(|clause| clause.follows == place.end);
        let parts: Vec<_> = parts.into_iter().map(|part| part.value.clone()).collect();

        let call = match args {
            Some(args) => match table_functions::parse(&parts, &args.args) {
                Some(Ok(call)) => Some(call),
                Some(Err(remedy)) => return ControlFlow::Break(WrongCall { place, remedy }),
                None => return ControlFlow::Continue(()),
            },
            None if matches!(&parts[..], [only] if self.is_cte(only)) => {
                return ControlFlow::Continue(());
            }
            None => None,
        };

        let mut key = format!("{}{}", self.key_prefix, parts.join("."));
        if let Some(args) = args.take() {
            let arguments = Vec::from_iter(args.args.iter().map(ToString::to_string));
            key = format!("{key}({})", arguments.join(", "));
            let closing = self
                .tokens
                .all
                .iter()
                .filter(|spanned| spanned.token == Token::RParen);
            place.end = closing
                .map(|spanned| self.tokens.place(spanned.span).end)
                .find(|end| *end > place.end)
                .unwrap_or(place.end);
        }
        if let Some(clause) = clause {
            key = format!("{key} {}", self.tokens.text_at(clause.place));
            place.end = clause.place.end;
        }

        let implied_alias = alias.is_none().then(|| short_name(&parts));
        if let Some(short) = implied_alias.clone().filter(|short| *short != key) {
            *alias = Some(TableAlias {
                explicit: true,
                name: Ident::with_quote('"', short),
                columns: Vec::new(),
                at: None,
            });
        }
        *name = ObjectName::from(vec![Ident::with_quote('"', &key)]);

        let TableFunctionCall { name, between, csv } = call.unwrap_or(TableFunctionCall {
            name: parts,
            between: None,
            csv: None,
        });
        self.tables.push(TableUse {
            name,
            snapshot_range: between,
            csv_settings: csv,
            as_of: clause.map(|clause| clause.as_of.clone()),
            key,
            span: place,
            implied_alias,
        });
        ControlFlow::Continue(())
    }
}

/// Gives a table's last part, or a file's name without its extension.
fn short_name(parts: &[String]) -> String {
    let joined = parts.join(".");
    let name = file_name(joined.trim_end_matches('/'));
    match FileType::from_location(name) {
        Some(_) => name.split('.').next().unwrap_or(name).to_owned(),
        None => match parts {
            [_, .., last] => last.clone(),
            _ => name.to_owned(),
        },
    }
}
