//! The site that serves this page, and its optional `icesonde.json`.

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use icesonde_client::settings::saved::{SITE_FILE, SavedConnection, SiteConfig, parse_site};
use icesonde_client::{Launcher, redacted_url};
use icesonde_core::{Cause, Problem, Result};
use leptos::prelude::document;
use reqwasm::http::Request;
use web_sys::RequestCache;

thread_local! {
    static CONFIG: Shared<LocalBoxFuture<'static, Result<SiteConfig>>> =
        read_config().boxed_local().shared();
    static LAUNCHER: Option<Launcher> =
        meta_content("icesonde-launcher").and_then(|text| Launcher::parse(&text));
}

/// Returns the URL of the page's own folder, which ends in `/`.
pub fn url() -> String {
    let page = document().base_uri().ok().flatten().unwrap_or_default();
    web_sys::Url::new_with_base(".", &page)
        .map(|url| url.href())
        .unwrap_or_default()
}

/// Adds the release's checksum to a file's name, so that no cache serves an older file.
///
/// The build writes the checksum into the page.
pub fn versioned(file: &str) -> String {
    let checksum = meta_content("icesonde-engine").unwrap_or_default();
    format!("{file}?v={checksum}")
}

/// Returns the site's settings. They are read once, when they are first wanted.
pub async fn config() -> Result<SiteConfig> {
    CONFIG.with(Clone::clone).await
}

/// Returns the connections that the site offers to every user.
pub async fn presets() -> Result<Vec<SavedConnection>> {
    Ok(config().await?.connections)
}

async fn read_config() -> Result<SiteConfig> {
    let unavailable = || {
        Problem::new(Cause::Unavailable, "the site's settings could not be read")
            .in_file(SITE_FILE)
            .with_remedy("Reload the page.")
    };
    let response = Request::get(&format!("{}{SITE_FILE}", url()))
        .cache(RequestCache::NoCache)
        .send()
        .await
        .map_err(|_| unavailable())?;
    let text = response.binary().await.map_err(|_| unavailable())?;

    match response.status() {
        // For a file that is not there, a bucket answers 403, and some hosts send their front page.
        403 | 404 => Ok(SiteConfig::default()),
        200 if text.trim_ascii_start().starts_with(b"<") => Ok(SiteConfig::default()),
        200 => parse_site(&text, &url()),
        _ => Err(unavailable()),
    }
}

/// Returns what the launcher has written into the page about itself, if it serves this site.
pub fn launcher() -> Option<Launcher> {
    LAUNCHER.with(Clone::clone)
}

/// Returns a request's URL as it may be shown. Under the launcher, the site's URL holds its token.
pub fn shown_url(request_url: &str) -> String {
    let shown = redacted_url(request_url);
    match launcher().and_then(|_| shown.strip_prefix(&url())) {
        Some(path) => format!("launcher: /{path}"),
        None => shown,
    }
}

fn meta_content(name: &str) -> Option<String> {
    let tag = document()
        .query_selector(&format!("meta[name={name}]"))
        .ok()??;
    tag.get_attribute("content")
}
