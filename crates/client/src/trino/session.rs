//! Runs statements one after another, and keeps the properties that they set.

use std::collections::BTreeMap;
use std::rc::Rc;

use icesonde_core::{Cause, Problem, Result};

use super::client::TrinoClient;
use super::reply::{Reply, ResultPage};
use crate::http::{HttpMethod, HttpResponse, is_valid_header};

const CONSTANT_HEADERS: [(&str, &str); 3] = [
    ("X-Trino-Source", "icesonde"),
    // The page's own queries, and the times in its statements, are in UTC.
    ("X-Trino-Time-Zone", "UTC"),
    // Without it Trino rounds every time to milliseconds.
    ("X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME"),
];

/// Trino keeps no session: the client sends its properties with each statement.
pub struct TrinoSession {
    client: Rc<TrinoClient>,
    catalog: Option<String>,
    /// Each value is percent-encoded, as Trino sent it.
    properties: BTreeMap<String, String>,
}

impl TrinoSession {
    /// Starts a session in UTC, in which every table's name must have its catalog.
    pub fn new(client: Rc<TrinoClient>) -> Self {
        Self {
            client,
            catalog: None,
            properties: BTreeMap::new(),
        }
    }

    /// Has names without a catalog mean this one.
    pub fn in_catalog(self, catalog: &str) -> Result<Self> {
        if !is_valid_header("X-Trino-Catalog", catalog) {
            return Err(Problem::bad_input(
                "the catalog's name contains a character that HTTP does not allow",
            ));
        }
        Ok(Self {
            catalog: Some(catalog.to_owned()),
            ..self
        })
    }

    /// Runs a short query, and gives all its rows.
    pub async fn rows(
        &mut self,
        sql: &str,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Vec<Vec<Option<String>>>> {
        let mut rows = Vec::new();
        self.run(sql, is_cancelled, async |page| {
            rows.extend(page.rows);
            Ok(())
        })
        .await?;
        // A query that is cancelled as it ends loses rows, and reports no error.
        if is_cancelled() {
            return Err(not_started());
        }
        Ok(rows)
    }

    /// Runs one statement to its end, and gives each reply to `on_page`.
    ///
    /// Once `is_cancelled` is true or `on_page` fails, the query is stopped on the server. A
    /// statement that had already ended by then still gives `Ok`, as it has taken effect.
    pub async fn run(
        &mut self,
        sql: &str,
        is_cancelled: &dyn Fn() -> bool,
        mut on_page: impl AsyncFnMut(ResultPage) -> Result<()>,
    ) -> Result<()> {
        if is_cancelled() {
            return Err(not_started());
        }
        let mut response = self.client.submit(sql, self.headers()).await?;
        if is_cancelled() {
            return Err(not_started());
        }

        let mut has_set_property = false;
        let mut has_asked_to_stop = false;
        loop {
            has_set_property |= self.take_properties(&response);
            let reply = Reply::parse(&response.body.to_vec())?;
            if let Some(problem) = reply.error {
                return Err(problem);
            }
            let query_id = reply.page.progress.query_id.clone();
            let taken = on_page(reply.page).await;
            let Some(next_uri) = reply.next_uri else {
                if reply.update_type.as_deref() == Some("SET SESSION") && !has_set_property {
                    return Err(hidden_session_header());
                }
                return taken;
            };

            let lost = |problem| lost_query(problem, &query_id);
            if taken.is_err() || (is_cancelled() && !has_asked_to_stop) {
                has_asked_to_stop = true;
                self.client
                    .follow(HttpMethod::Delete, &next_uri)
                    .await
                    .map_err(lost)?;
                taken?;
            }
            response = self
                .client
                .follow(HttpMethod::Get, &next_uri)
                .await
                .map_err(lost)?;
        }
    }

    fn headers(&self) -> Vec<(String, String)> {
        let properties = self
            .properties
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let properties = Vec::from_iter(properties).join(",");
        CONSTANT_HEADERS
            .into_iter()
            .chain(
                self.catalog
                    .as_deref()
                    .map(|name| ("X-Trino-Catalog", name)),
            )
            .chain((!properties.is_empty()).then_some(("X-Trino-Session", &*properties)))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect()
    }

    /// Keeps the properties that a reply sets, and says whether it sets any.
    fn take_properties(&mut self, response: &HttpResponse) -> bool {
        let Some(header) = &response.head.trino_set_session else {
            return false;
        };
        for (name, value) in header.split(',').filter_map(|pair| pair.split_once('=')) {
            self.properties
                .insert(name.trim().to_owned(), value.trim().to_owned());
        }
        true
    }
}

fn not_started() -> Problem {
    Problem::new(Cause::Cancelled, "the statement was not started")
        .with_remedy("You can run the statement again.")
}

fn hidden_session_header() -> Problem {
    let detail = "the browser cannot read the X-Trino-Set-Session header, so the setting would \
        have no effect";
    Problem::new(Cause::HiddenHeader, detail).with_remedy(
        "Have the proxy in front of Trino list this header in Access-Control-Expose-Headers.",
    )
}

/// Adds to a failure of the connection that the query's own outcome is not known.
fn lost_query(problem: Problem, query_id: &str) -> Problem {
    let remedy = format!(
        "{} The query {query_id} may still be running, or may have finished: look it up in Trino \
         before you run it again.",
        problem.remedy
    );
    problem.with_remedy(remedy)
}
