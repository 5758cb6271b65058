//! The browser, as the access library needs it.

use std::pin::pin;
use std::rc::Rc;

use async_trait::async_trait;
use futures::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use icesonde_client::platform::{AddressSpace, FetchError, HttpRequest, HttpResponse, LocalFiles};
use icesonde_client::settings::SIGNER;
use icesonde_client::{ConnectionSettings, Platform};
use icesonde_core::{Problem, Result};
use js_sys::{Object, Reflect};
use leptos::prelude::window;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::HtmlImageElement;

use super::{http, local, site};
use crate::prompts;

const IMAGE_WAIT_MS: u32 = 3000;

pub struct BrowserPlatform {
    /// `None` if there is a user to ask.
    allowed_origins: Option<Vec<String>>,
}

impl BrowserPlatform {
    pub fn attended() -> Rc<dyn Platform> {
        Rc::new(Self {
            allowed_origins: None,
        })
    }

    /// It asks the user nothing.
    pub fn unattended(allowed_origins: Vec<String>) -> Rc<dyn Platform> {
        Rc::new(Self {
            allowed_origins: Some(allowed_origins),
        })
    }
}

#[async_trait(?Send)]
impl Platform for BrowserPlatform {
    fn site(&self) -> String {
        site::url()
    }

    fn now_ms(&self) -> i64 {
        crate::now_ms()
    }

    async fn pause(&self, ms: u32) {
        TimeoutFuture::new((f64::from(ms) * (1.0 + js_sys::Math::random() / 2.0)) as u32).await;
    }

    async fn send(&self, request: &HttpRequest) -> std::result::Result<HttpResponse, FetchError> {
        http::send(request).await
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
            if let Ok(state) = permission(name).await {
                return state != "granted";
            }
        }
        false
    }

    async fn new_secrets(
        &self,
        stale: &ConnectionSettings,
        why: &Problem,
    ) -> Option<ConnectionSettings> {
        if self.allowed_origins.is_some() {
            None
        } else {
            prompts::new_secrets(stale, why).await
        }
    }

    async fn may_fetch_from(&self, origin: &str) -> bool {
        match &self.allowed_origins {
            Some(allowed) => allowed.iter().any(|one| one == origin),
            None => prompts::may_fetch_from(origin).await,
        }
    }

    async fn is_site_signer(&self, url: &str) -> bool {
        site::presets()
            .await
            .is_ok_and(|all| all.iter().any(|preset| preset.settings.get(SIGNER) == url))
    }

    fn folder(&self, location: &str) -> Result<Rc<dyn LocalFiles>> {
        Ok(local::holding(location)?)
    }
}

/// Its state. An error if the browser has no such permission.
async fn permission(name: &str) -> std::result::Result<JsValue, JsValue> {
    let descriptor = Object::new();
    Reflect::set(&descriptor, &"name".into(), &name.into())?;
    let status = JsFuture::from(window().navigator().permissions()?.query(&descriptor)?).await?;
    Reflect::get(&status, &"state".into())
}
