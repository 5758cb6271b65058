//! The queries that were run, as the browser keeps them. The format is public: later releases read
//! it.

/// The key under which the browser's storage holds the history.
pub const STORAGE_KEY: &str = "icesonde.queries";
const VERSION: &str = "1";
const MAX_QUERIES: usize = 50;
const MAX_KEPT_BYTES: usize = 20_000;

/// Whether a query may go into the history and the URL. One that holds a signed URL may not.
pub fn may_be_kept(sql: &str) -> bool {
    let has_signed_url = sql.split("://").skip(1).any(|rest| {
        rest.split(['\'', '"', '`', '\n'])
            .next()
            .is_some_and(|url| url.contains('?'))
    });
    !has_signed_url && sql.len() <= MAX_KEPT_BYTES && !sql.trim().is_empty()
}

/// Reads the stored queries, newest first. A later version's text reads as no queries.
pub fn parse(stored: &str) -> Vec<String> {
    let mut pairs = form_urlencoded::parse(stored.as_bytes());
    let is_known = pairs
        .next()
        .is_some_and(|(key, version)| key == "version" && version == VERSION);
    if !is_known {
        return Vec::new();
    }
    pairs
        .filter(|(key, _)| key == "query")
        .map(|(_, sql)| sql.into_owned())
        .collect()
}

/// Gives the text to store once `sql` has been run.
pub fn with_query(stored: &str, sql: &str) -> String {
    let earlier = parse(stored);
    let sql = sql.trim();
    let queries = may_be_kept(sql).then_some(sql).into_iter().chain(
        earlier
            .iter()
            .map(String::as_str)
            .filter(|earlier_sql| *earlier_sql != sql),
    );

    let mut text = form_urlencoded::Serializer::new(String::new());
    text.append_pair("version", VERSION)
        .extend_pairs(queries.take(MAX_QUERIES).map(|sql| ("query", sql)))
        .finish()
}
