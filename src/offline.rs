//! Keeps the site in the browser, through `hosting/offline.js`. Only a secure page can.

use gloo_timers::future::TimeoutFuture;
use js_sys::Array;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::Cache;

use crate::net::log::traffic;
use crate::net::site;

/// The site's own files wait until the user's have been quiet this long, or else for this many such spells.
const QUIET_MS: u32 = 1500;
const MAX_WAITS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum OfflineStatus {
    Impossible,
    NotYet,
    WithoutSql,
    FetchingSql,
    SqlFailed,
    Whole,
}

thread_local! {
    static KEPT: ArcRwSignal<OfflineStatus> = ArcRwSignal::new(OfflineStatus::NotYet);
}

pub fn kept() -> ArcRwSignal<OfflineStatus> {
    KEPT.with(Clone::clone)
}

pub fn start() {
    let install = async {
        let workers = window().navigator().service_worker();
        if workers.is_undefined() {
            return Err(JsValue::UNDEFINED);
        }
        for _ in 0..MAX_WAITS {
            let requests = || traffic().get_untracked().requests;
            let before = requests();
            TimeoutFuture::new(QUIET_MS).await;
            if requests() == before {
                break;
            }
        }
        JsFuture::from(workers.register(&site::versioned("offline.js"))).await?;
        JsFuture::from(workers.ready()?).await?;
        has_sql().await
    };
    spawn_local(async {
        kept().set(install.await.map_or(OfflineStatus::Impossible, |has| {
            if has {
                OfflineStatus::Whole
            } else {
                OfflineStatus::WithoutSql
            }
        }));
    });
}

/// The service worker has the same name for it.
async fn cache() -> Result<Cache, JsValue> {
    let name = format!("{} {}", site::url(), site::versioned(""));
    Ok(JsFuture::from(window().caches()?.open(&name))
        .await?
        .unchecked_into())
}

fn sql_files() -> [String; 2] {
    ["sql.js", "sql_bg.wasm"].map(site::versioned)
}

async fn has_sql() -> Result<bool, JsValue> {
    Ok(
        JsFuture::from(cache().await?.match_with_str(&sql_files()[1]))
            .await?
            .is_truthy(),
    )
}

/// Does nothing where the site cannot be kept.
pub fn keep_sql() {
    let fetch = async {
        while kept().get_untracked() == OfflineStatus::NotYet {
            TimeoutFuture::new(QUIET_MS).await;
        }
        if !matches!(
            kept().get_untracked(),
            OfflineStatus::WithoutSql | OfflineStatus::SqlFailed
        ) {
            return Ok(());
        }
        kept().set(OfflineStatus::FetchingSql);
        if !has_sql().await? {
            let files = Array::from_iter(sql_files().map(JsValue::from));
            JsFuture::from(cache().await?.add_all_with_str_sequence(&files)).await?;
        }
        kept().set(OfflineStatus::Whole);
        Ok::<_, JsValue>(())
    };
    spawn_local(async {
        fetch
            .await
            .unwrap_or_else(|_| kept().set(OfflineStatus::SqlFailed))
    });
}
