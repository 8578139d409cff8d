//! Which key may do what.

use std::sync::Arc;

use subtle::ConstantTimeEq;

use crate::config::{Config, Keys};
use crate::domain::stable_digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ingest,
    Score,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ingest => "ingest",
            Self::Score => "score",
            Self::Admin => "admin",
        }
    }
}

/// Someone who was let in.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The only site that they may read or write.
    pub site: Option<Arc<str>>,
    pub is_admin: bool,
}

impl Caller {
    /// Whoever runs an offline command, or calls a service that has no keys.
    pub const OWNER: Self = Self { site: None, is_admin: true };

    pub fn reaches(&self, site: &str) -> bool {
        self.site.as_deref().is_none_or(|own| own == site)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Denied {
    NoKey,
    UnknownKey,
    WrongRole(Role),
}

struct Grant {
    /// Keys are compared by digest, so that not even their length shows in the time taken.
    digest: u128,
    role: Role,
    site: Option<Arc<str>>,
}

pub struct Access(Vec<Grant>);

impl Access {
    pub fn new(config: &Config) -> Self {
        let site_keys =
            config.site_auth.iter().map(|(site, keys)| (Some(site.as_str().into()), keys));
        let mut grants = Vec::new();
        for (site, Keys { ingest, score, admin }) in site_keys.chain([(None, &config.auth)]) {
            for (role, keys) in [(Role::Ingest, ingest), (Role::Score, score), (Role::Admin, admin)]
            {
                let digests = keys.iter().map(|key| stable_digest(&[key.secret()]));
                grants.extend(digests.map(|digest| Grant { digest, role, site: site.clone() }));
            }
        }
        Self(grants)
    }

    /// With no keys, every route is open.
    pub fn is_open(&self) -> bool {
        self.0.is_empty()
    }

    pub fn admit(&self, key: Option<&str>, role: Role) -> Result<Caller, Denied> {
        if self.is_open() {
            return Ok(Caller::OWNER);
        }
        let digest = stable_digest(&[key.ok_or(Denied::NoKey)?]);
        let mut answer = Err(Denied::UnknownKey);
        // A key's admin grant comes last, and so wins.
        for grant in self.0.iter().filter(|grant| grant.digest.ct_eq(&digest).into()) {
            if grant.role == role || grant.role == Role::Admin {
                answer =
                    Ok(Caller { site: grant.site.clone(), is_admin: grant.role == Role::Admin });
            } else if answer.is_err() {
                answer = Err(Denied::WrongRole(role));
            }
        }
        answer
    }
}
