//! The container and the account that an Azure location names.

use icesonde_core::{Cause, Problem, Result};

use crate::urls::is_plain_name;

/// The domains of Azure's clouds, and of Fabric's OneLake.
const DOMAINS: [&str; 4] = [
    "core.windows.net",
    "core.chinacloudapi.cn",
    "core.usgovcloudapi.net",
    "fabric.microsoft.com",
];

/// The `container@account.dfs.core.windows.net` of a location.
#[derive(Clone, Copy)]
pub(crate) struct AzureContainer<'a> {
    pub name: &'a str,
    pub account: &'a str,
    /// The account's host, as the location has it.
    pub host: &'a str,
    /// The end of the host, after `dfs` or `blob`.
    domain: &'a str,
}

impl<'a> AzureContainer<'a> {
    /// Reads the part of a location between `://` and the path. It refuses a host that is not
    /// Azure's, as a token may be sent to it.
    pub(crate) fn parse(authority: &'a str) -> Result<Self> {
        let malformed = || {
            Problem::bad_input("the location is missing its container or account").with_remedy(
                "Write the location as abfss://container@account.dfs.core.windows.net/path.",
            )
        };
        let (name, host) = authority.split_once('@').ok_or_else(malformed)?;
        if !is_plain_name(name) || !is_plain_name(host) {
            return Err(malformed());
        }

        let labels: Vec<_> = host.splitn(3, '.').collect();
        match labels[..] {
            [account, "dfs" | "blob", domain] if DOMAINS.contains(&domain) => {
                Ok(Self { name, account, host, domain })
            }
            _ => Err(Problem::new(Cause::OtherHost, "the host is not an Azure Storage host")
                .with_remedy(
                    "Write the host as account.dfs.core.windows.net. For an emulator or a gateway, \
                     enter its address as the Blob endpoint.",
                )),
        }
    }

    /// Gives the address of the account's Blob service.
    pub(crate) fn blob_endpoint(self) -> String {
        format!("https://{}.blob.{}", self.account, self.domain)
    }

    /// Gives what may follow the name of a setting for this account alone, the most exact first.
    pub(crate) fn setting_suffixes(self) -> [String; 4] {
        let Self {
            account,
            host,
            domain,
            ..
        } = self;
        [
            format!(".{host}"),
            format!(".{account}.dfs.{domain}"),
            format!(".{account}.blob.{domain}"),
            format!(".{account}"),
        ]
    }
}
