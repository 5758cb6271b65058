//! The queries that the user has named, as the browser keeps them. The format is public: later
//! releases read it.

use icesonde_core::{Cause, Problem, Result};

use crate::query_history::may_be_kept;

/// The key under which the browser's storage holds the saved queries.
pub const STORAGE_KEY: &str = "icesonde.saved-queries";
const VERSION: &str = "1";
const MAX_QUERIES: usize = 200;
const MAX_NAME_CHARACTERS: usize = 100;

/// A query under the name that the user gave it.
#[derive(Debug, Clone, PartialEq)]
pub struct SavedQuery {
    /// The name, which no other saved query has.
    pub name: String,
    /// The query's text.
    pub sql: String,
}

/// Reads the stored queries, in the order of their names. It fails for a later version's text,
/// which must then be left as it is.
pub fn parse(stored: &str) -> Result<Vec<SavedQuery>> {
    let mut pairs = form_urlencoded::parse(stored.as_bytes());
    match pairs.next() {
        None => return Ok(Vec::new()),
        Some((key, version)) if key == "version" && version == VERSION => {}
        Some(_) => {
            let detail = "the saved queries are from a later release of Icesonde";
            return Err(Problem::new(Cause::Unsupported, detail)
                .with_remedy("Open them with that release. They have not been changed."));
        }
    }

    let mut queries = Vec::<SavedQuery>::new();
    for (key, value) in pairs {
        match (&*key, queries.last_mut()) {
            ("name", _) => queries.push(SavedQuery {
                name: value.into_owned(),
                sql: String::new(),
            }),
            ("query", Some(query)) => query.sql = value.into_owned(),
            _ => {}
        }
    }
    Ok(queries)
}

fn write(queries: &[SavedQuery]) -> String {
    let mut text = form_urlencoded::Serializer::new(String::new());
    text.append_pair("version", VERSION);
    for query in queries {
        text.append_pair("name", &query.name)
            .append_pair("query", &query.sql);
    }
    text.finish()
}

/// Gives the text to store once `sql` has been saved, in the place of any query of that name.
pub fn with_query(stored: &str, name: &str, sql: &str) -> Result<String> {
    let refusal =
        |detail: &str, remedy: &str| Err(Problem::new(Cause::BadInput, detail).with_remedy(remedy));
    let name = name.trim();
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARACTERS {
        return refusal(
            "the query needs a name",
            "Type a name of up to 100 characters.",
        );
    }
    if !may_be_kept(sql) {
        return refusal(
            "a query is not saved if it is empty, is over 20,000 bytes, or contains a signed URL",
            "Shorten the query, or name the file without its signature.",
        );
    }

    let mut queries = parse(stored)?;
    queries.retain(|query| query.name != name);
    if queries.len() >= MAX_QUERIES {
        return refusal(
            "200 queries are saved already",
            "Delete a saved query first.",
        );
    }
    let position =
        queries.partition_point(|query| query.name.to_lowercase() <= name.to_lowercase());
    let query = SavedQuery {
        name: name.to_owned(),
        sql: sql.trim().to_owned(),
    };
    queries.insert(position, query);
    Ok(write(&queries))
}

/// Gives the text to store once the query of this name has been deleted.
pub fn without_query(stored: &str, name: &str) -> Result<String> {
    let mut queries = parse(stored)?;
    queries.retain(|query| query.name != name);
    Ok(write(&queries))
}
