//! Opens all that a query names in `FROM`, and for a catalog's view all that its own query names.

use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};
use icesonde_dialect::query::{EngineRelation, ParsedQuery, TableUse};
use icesonde_protocol::sql::{CatalogView, ResolvedTarget};
use sqlparser::ast::Statement;

use crate::open_table::{OpenedTable, open_table};
use crate::page;
use crate::planner::{QuerySources, QueryView};
use crate::query_run::QueryRun;

type Result<T> = std::result::Result<T, SqlError>;

/// The tables and views of one query, each under the key that stands for it in the syntax.
#[derive(Default)]
pub(crate) struct OpenedSources {
    tables: Vec<(String, OpenedTable)>,
    views: Vec<(String, QueryView)>,
}

impl OpenedSources {
    /// Opens each table and view that the query names once, in the text's order.
    pub(crate) async fn open(query: &ParsedQuery, run: &QueryRun) -> Result<Self> {
        let mut sources = Self::default();
        for table_use in &query.tables {
            let opened = sources.add(table_use, run, &[]).await;
            opened.map_err(|error| SqlError {
                span: Some(table_use.span),
                ..error
            })?;
        }
        Ok(sources)
    }

    /// Returns the table that has this key, or `None` for a view.
    pub(crate) fn table(&self, key: &str) -> Option<&OpenedTable> {
        let mut tables = self.tables.iter();
        tables.find_map(|(known, table)| (known == key).then_some(table))
    }

    /// Says how a query for another engine would name what has this key.
    pub(crate) fn engine_relation(&self, key: &str) -> EngineRelation {
        if let Some(table) = self.table(key) {
            return table.engine_relation.clone();
        }
        let view = self.views.iter().find(|(known, _)| known == key);
        EngineRelation::Table {
            name: view.map(|(_, view)| view.name.clone()).unwrap_or_default(),
            metadata_table: None,
            snapshot: None,
        }
    }

    /// Keeps only what the planner needs.
    pub(crate) fn for_planner(self) -> QuerySources {
        let tables = self.tables.into_iter();
        QuerySources {
            tables: tables.map(|(key, opened)| (key, opened.table)).collect(),
            views: self.views.into_iter().collect(),
        }
    }

    /// `enclosing` names the views whose queries have led to this one, the outermost first.
    async fn add(
        &mut self,
        table_use: &TableUse,
        run: &QueryRun,
        enclosing: &[Vec<String>],
    ) -> Result<()> {
        let key = &table_use.key;
        if self.table(key).is_some() || self.views.iter().any(|(known, _)| known == key) {
            return Ok(());
        }
        let resolved = page::resolve(&table_use.name).await?;
        let ResolvedTarget::View(view) = resolved.target else {
            let table = open_table(table_use, resolved, run).await?;
            self.tables.push((key.clone(), table));
            return Ok(());
        };

        let name = view.name.join(".");
        if table_use.as_of.is_some()
            || table_use.snapshot_range.is_some()
            || table_use.csv_settings.is_some()
        {
            let problem = Problem::new(Cause::BadInput, format!("{name} is a view"));
            return Err(problem
                .with_remedy("Name a view by itself. It has no snapshots.")
                .into());
        }
        if enclosing.contains(&view.name) {
            let detail = format!("the view {name} depends on itself");
            return Err(Problem::new(Cause::Corrupt, detail).into());
        }

        let in_view = |mut error: SqlError| {
            error.problem.detail = format!("in the view {name}, {}", error.problem.detail);
            error
        };
        let query = parse_view(&view).map_err(in_view)?;
        let enclosing = [enclosing, std::slice::from_ref(&view.name)].concat();
        for inner in &query.tables {
            let mut inner = inner.clone();
            inner.name = view.qualified(&inner.name);
            let added = Box::pin(self.add(&inner, run, &enclosing)).await;
            added.map_err(in_view)?;
        }

        let Statement::Query(syntax) = query.statement else {
            return Err(in_view(
                Problem::new(Cause::Corrupt, "the SQL is not a query").into(),
            ));
        };
        let CatalogView { name, columns, .. } = *view;
        let view = QueryView {
            name,
            columns,
            syntax: *syntax,
        };
        self.views.push((key.clone(), view));
        Ok(())
    }
}

fn parse_view(view: &CatalogView) -> Result<ParsedQuery> {
    ParsedQuery::parse_view(&view.sql, &view.dialect, &view.name.join("."))
}
