//! The access that a catalog grants to one table's files: vended credentials, or remote signing.

use std::cell::RefCell;
use std::rc::Rc;

use futures::lock::Mutex;
use icesonde_core::{Cause, Problem, Result};
use serde_json::Value as Json;

use super::client::RestClient;
use super::grant::AccessGrant;
use super::load_table::LoadTableResponse;
use super::remote_signing::{RemoteSignatures, RemoteSigner};
use crate::endpoint::{is_amazon, parse_endpoint};
use crate::http::HttpRequest;
use crate::http_client::HttpClient;
use crate::s3::S3Client;
use crate::settings::{
    ACCESS_KEY_ID, ConnectionSettings, ENDPOINT, PATH_STYLE, PROXY_PATH, REGION, REQUESTER_PAYS,
    WRITE_SETTINGS,
};
use crate::store_request::StoreRequest;

/// Keys are replaced this long before they expire, but no sooner than this after they came.
const REFRESH_MARGIN_MS: i64 = 30_000;

/// Holds a catalog's grant for one table's files, and refreshes it when it runs out.
pub(crate) struct AccessDelegation {
    rest: Rc<RestClient>,
    /// The table's URL in the catalog, or `None` while the grant is for no table.
    table_url: RefCell<Option<String>>,
    grant: RefCell<Rc<AccessGrant>>,
    /// This is locked while a new grant is on its way.
    refreshing: Mutex<()>,
    signatures: RemoteSignatures,
}

/// How one path on S3 is reached under a catalog's grant.
pub(crate) enum DelegatedAccess {
    /// The user's own keys sign.
    OwnKeys {
        /// The bucket's region, if the catalog names it.
        region: Option<String>,
    },
    /// The catalog's keys sign, or the catalog itself, or nothing does if it gave neither.
    Granted {
        s3: Box<S3Client>,
        /// The generation of the grant, for [`AccessDelegation::refresh`].
        generation: u32,
        /// Whether the client has no keys, and the catalog signs each of its URLs.
        is_signed_remotely: bool,
        /// When the keys expire, in milliseconds since 1970, if the catalog says so.
        expires_ms: Option<i64>,
    },
}

impl AccessDelegation {
    /// Starts with only what the catalog's own configuration says of its store.
    pub(super) fn new(rest: Rc<RestClient>) -> Self {
        let grant = RefCell::new(Rc::new(AccessGrant::new(&rest, &Json::Null, 0)));
        Self {
            rest,
            table_url: RefCell::new(None),
            grant,
            refreshing: Mutex::new(()),
            signatures: RemoteSignatures::default(),
        }
    }

    /// Takes the grant in the catalog's reply for the table at `table_url`, which may be staged.
    pub(super) fn adopt(&self, table_url: String, table: &LoadTableResponse) {
        self.table_url.replace(Some(table_url));
        let mut grant = AccessGrant::new(&self.rest, &table.other_members, self.generation() + 1);
        grant.refusal.clone_from(&table.delegation_refusal);
        self.replace_grant(grant);
    }

    fn replace_grant(&self, grant: AccessGrant) {
        self.grant.replace(Rc::new(grant));
        self.signatures.clear();
    }

    /// Gives the catalog's HTTP client, which the table's connection shares.
    pub(crate) fn client(&self) -> Rc<HttpClient> {
        self.rest.client.clone()
    }

    fn grant(&self) -> Rc<AccessGrant> {
        self.grant.borrow().clone()
    }

    /// Gives a number that grows with each new grant.
    pub(crate) fn generation(&self) -> u32 {
        self.grant().generation
    }

    /// Gives one of the properties that the catalog has sent for the table.
    pub(crate) fn property(&self, name: &str) -> Option<String> {
        self.grant().get(name).map(str::to_owned)
    }

    /// Says why the catalog gave no access to the table's files, if it refused to.
    pub(crate) fn refusal(&self) -> Option<Problem> {
        self.grant().refusal.clone()
    }

    /// Gives what the catalog demands of a write or a delete.
    pub(crate) fn write_settings(&self, store_request: StoreRequest) -> ConnectionSettings {
        self.grant()
            .settings(store_request)
            .only(|name| WRITE_SETTINGS.contains(&name))
    }

    /// Fails if the catalog forbids clients to read the table's manifests themselves.
    pub(crate) fn check_files_may_be_read(&self) -> Result<()> {
        if self.grant().get("scan-planning-mode") == Some("server") {
            let detail = "the catalog requires server-side scan planning, so Icesonde does not \
                read the table's files";
            return Err(Problem::new(Cause::Unsupported, detail).with_remedy(
                "Use an engine that supports server-side planning. History and schemas come from \
                 the catalog, and are still shown.",
            ));
        }
        Ok(())
    }

    /// Gives the settings that the catalog offers for a request, after refreshing a secret that is
    /// about to expire.
    pub(crate) async fn offered_settings(
        &self,
        store_request: StoreRequest<'_>,
    ) -> Result<ConnectionSettings> {
        let grant = self.grant();
        let client = &self.rest.client;
        let expires_soon = grant.expires_ms(store_request).is_some_and(|expires_ms| {
            expires_ms.saturating_sub(REFRESH_MARGIN_MS) < client.now_ms()
        });
        if expires_soon && client.platform.now_ms() > grant.received_ms + REFRESH_MARGIN_MS {
            self.refresh(grant.generation, store_request).await?;
        }
        Ok(self.grant().settings(store_request))
    }

    /// Decides how a request to S3 is signed.
    pub(crate) async fn s3_access(
        &self,
        store_request: StoreRequest<'_>,
    ) -> Result<DelegatedAccess> {
        let offered = self.offered_settings(store_request).await?;
        let grant = self.grant();
        let entered = self.rest.auth.settings();

        let offers_access = offered.has(ACCESS_KEY_ID) || grant.signs_remotely();
        if entered.has(ACCESS_KEY_ID) && !(offers_access && self.rest.wants_delegation()) {
            check_keys_fit_store(&entered, &offered)?;
            let region = offered.value(REGION).map(str::to_owned);
            return Ok(DelegatedAccess::OwnKeys { region });
        }

        let settings = store_settings(offered, &entered);
        let s3 = S3Client::new(&settings, &self.rest.client.platform.site_url())?;
        Ok(DelegatedAccess::Granted {
            is_signed_remotely: s3.is_anonymous() && grant.signs_remotely(),
            s3: Box::new(s3),
            generation: grant.generation,
            expires_ms: grant.expires_ms(store_request),
        })
    }

    /// Has the catalog sign a request. If it refuses, it is asked once more under a new grant, as
    /// the address of Nessie's signer expires.
    pub(crate) async fn sign_remotely(
        &self,
        s3: &S3Client,
        store_request: StoreRequest<'_>,
    ) -> Result<HttpRequest> {
        let table_url = self.table_url.borrow().clone().unwrap_or_default();
        let sign = async |grant: &AccessGrant| {
            let signer = RemoteSigner {
                rest: &self.rest,
                grant,
                table_url: &table_url,
            };
            self.signatures.sign(signer, s3, store_request).await
        };
        let is_refusal = |problem: &Problem| {
            matches!(
                problem.cause,
                Cause::BadInput | Cause::Denied | Cause::WrongKey
            )
        };

        let grant = self.grant();
        let mut outcome = sign(&grant).await;
        if outcome.as_ref().is_err_and(is_refusal)
            && self.refresh(grant.generation, store_request).await?
        {
            outcome = sign(&self.grant()).await;
        }
        match outcome {
            Err(problem) if store_request.listing.is_some() && is_refusal(&problem) => {
                let detail = "the catalog signs requests for single files, but not for a listing";
                Err(Problem::new(Cause::NotListable, detail)
                    .with_remedy("To list the table's folder, enter your own keys under Storage."))
            }
            outcome => outcome,
        }
    }

    /// Asks the catalog for a new grant for a request, unless the one of this generation has been
    /// replaced already. It gives false if there is no table to ask about.
    pub(crate) async fn refresh(
        &self,
        generation: u32,
        store_request: StoreRequest<'_>,
    ) -> Result<bool> {
        let _refreshing = self.refreshing.lock().await;
        let old = self.grant();
        if old.generation != generation {
            return Ok(true);
        }
        let Some(table_url) = self.table_url.borrow().clone() else {
            return Ok(false);
        };

        // The catalog's path for credentials renews none of the keys in the table's `config`.
        let rest = &self.rest;
        if rest.endpoints.has_credentials() && old.has_credential_for(store_request) {
            let request =
                rest.with_delegation(HttpRequest::get(format!("{table_url}/credentials")));
            let reply = rest.auth.fetch_json(request, old.get("token")).await?;
            let mut grant = AccessGrant::new(rest, &reply, generation + 1);
            grant.config.clone_from(&old.config);
            grant
                .remote_signing_config
                .clone_from(&old.remote_signing_config);
            self.replace_grant(grant);
        } else {
            let table = rest
                .load_table(format!("{table_url}?snapshots=refs"))
                .await?;
            self.adopt(table_url, &table);
        }
        Ok(true)
    }
}

/// Refuses to use keys that were entered for Amazon S3 when the catalog names another store.
fn check_keys_fit_store(entered: &ConnectionSettings, offered: &ConnectionSettings) -> Result<()> {
    if !entered.has(ENDPOINT)
        && let Ok(endpoint) = parse_endpoint(offered.get(ENDPOINT), "")
        && !is_amazon(&endpoint)
    {
        let detail = format!(
            "the catalog keeps this table on {}, but your keys were entered for Amazon S3",
            endpoint.origin().ascii_serialization()
        );
        return Err(Problem::bad_input(detail).with_remedy(
            "If the keys are for that object store, enter its address as the endpoint.",
        ));
    }
    Ok(())
}

/// Combines what the catalog offers for the store with how the user says to reach it.
fn store_settings(offered: ConnectionSettings, entered: &ConnectionSettings) -> ConnectionSettings {
    // The user's endpoint wins, as a catalog often knows its store by a name that only its own
    // network has. The catalog's region wins.
    let offered_region = offered.get(REGION).to_owned();
    let route = entered
        .only(|name| [ENDPOINT, REGION, PATH_STYLE, PROXY_PATH, REQUESTER_PAYS].contains(&name));
    let mut settings = offered.merged(&route);
    if !offered_region.is_empty() {
        settings.set(REGION, &offered_region);
    }
    if entered.has(ENDPOINT) {
        settings.set(PATH_STYLE, entered.get(PATH_STYLE));
    }

    // To Java, false is only the default, and an IP address gets path style whatever it says.
    if settings.get(PATH_STYLE) == "false"
        && parse_endpoint(settings.get(ENDPOINT), "").is_ok_and(|url| url.domain().is_none())
    {
        settings.set(PATH_STYLE, "");
    }
    settings
}
