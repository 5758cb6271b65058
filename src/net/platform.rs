//! The browser, as the client library needs it.

use std::pin::pin;
use std::rc::Rc;

use async_trait::async_trait;
use futures::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use icesonde_client::platform::{
    AddressSpace, FetchError, HttpRequest, HttpResponse, LocalFiles, OutageNotice,
};
use icesonde_client::settings::SIGNER;
use icesonde_client::{ConnectionSettings, Launcher, Platform};
use icesonde_core::{Problem, Result};
use js_sys::{Object, Reflect};
use leptos::prelude::window;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::HtmlImageElement;

use super::outage::OutageReport;
use super::{http, local, site};
use crate::{clock, prompts};

const IMAGE_WAIT_MS: u32 = 3000;

/// Gives the client library the browser's network, clock and local files, and a way to the user.
pub struct BrowserPlatform {
    /// The other hosts that may be read from, or `None` if there is a user to ask.
    allowed_origins: Option<Vec<String>>,
}

impl BrowserPlatform {
    /// Makes a platform that asks the user for new secrets, and before it reads from another host.
    pub fn attended() -> Rc<dyn Platform> {
        Rc::new(Self {
            allowed_origins: None,
        })
    }

    /// Makes a platform that asks the user nothing. Of other hosts, it reads only from these.
    pub fn unattended(allowed_origins: Vec<String>) -> Rc<dyn Platform> {
        Rc::new(Self {
            allowed_origins: Some(allowed_origins),
        })
    }
}

#[async_trait(?Send)]
impl Platform for BrowserPlatform {
    fn site_url(&self) -> String {
        site::url()
    }

    fn launcher(&self) -> Option<Launcher> {
        site::launcher()
    }

    fn now_ms(&self) -> i64 {
        clock::now_ms()
    }

    async fn pause(&self, ms: u32) {
        let jitter = 1.0 + js_sys::Math::random() / 2.0;
        TimeoutFuture::new((f64::from(ms) * jitter) as u32).await;
    }

    async fn send(&self, request: &HttpRequest) -> std::result::Result<HttpResponse, FetchError> {
        http::send(request).await
    }

    fn report_outage(&self, reason: &str) -> Option<OutageNotice> {
        let is_attended = self.allowed_origins.is_none();
        is_attended.then(|| Box::new(OutageReport::new(reason)) as OutageNotice)
    }

    async fn is_image(&self, url: &str) -> bool {
        let Ok(image) = HtmlImageElement::new() else {
            return false;
        };
        image.set_src(url);
        let decoded = pin!(JsFuture::from(image.decode()));
        matches!(
            select(decoded, TimeoutFuture::new(IMAGE_WAIT_MS)).await,
            Either::Left((Ok(_), _))
        )
    }

    async fn lacks_permission(&self, space: AddressSpace) -> bool {
        let name = if space == AddressSpace::Loopback {
            "loopback-network"
        } else {
            "local-network"
        };
        // Earlier releases of Chrome have one permission for both.
        for name in [name, "local-network-access"] {
            if let Ok(state) = permission_state(name).await {
                return state != "granted";
            }
        }
        false
    }

    async fn new_secrets(
        &self,
        stale: &ConnectionSettings,
        reason: &Problem,
    ) -> Option<ConnectionSettings> {
        if self.allowed_origins.is_some() {
            None
        } else {
            prompts::new_secrets(stale, reason).await
        }
    }

    async fn may_fetch_from(&self, origin: &str) -> bool {
        match &self.allowed_origins {
            Some(origins) => origins.iter().any(|allowed| allowed == origin),
            None => prompts::may_fetch_from(origin).await,
        }
    }

    async fn is_site_signer(&self, url: &str) -> bool {
        site::presets().await.is_ok_and(|presets| {
            presets
                .iter()
                .any(|preset| preset.settings.get(SIGNER) == url)
        })
    }

    fn local_files(&self, location: &str) -> Result<Rc<dyn LocalFiles>> {
        Ok(local::folder_containing(location)?)
    }
}

/// Returns a permission's state, or an error if the browser has no such permission.
async fn permission_state(name: &str) -> std::result::Result<JsValue, JsValue> {
    let descriptor = Object::new();
    Reflect::set(&descriptor, &"name".into(), &name.into())?;
    let status = JsFuture::from(window().navigator().permissions()?.query(&descriptor)?).await?;
    Reflect::get(&status, &"state".into())
}
