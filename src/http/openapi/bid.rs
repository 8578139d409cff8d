//! The parts of a bid request that are read.
#![expect(dead_code, reason = "only their schemas are used")]

use utoipa::ToSchema;

/// Other fields are ignored.
#[derive(ToSchema)]
pub struct BidRequest {
    id: String,
    user: Option<BidRequestUser>,
    device: Option<Device>,
    regs: Option<Regs>,
}

#[derive(ToSchema)]
struct BidRequestUser {
    /// The exchange's own cookie.
    id: Option<String>,
    buyeruid: Option<String>,
    geo: Option<Geo>,
    #[serde(flatten)]
    current: UserSignals,
    /// Where version 2.5 has them.
    ext: Option<UserSignals>,
}

#[derive(ToSchema)]
struct UserSignals {
    /// A TC string.
    consent: Option<String>,
    eids: Option<Vec<Eid>>,
}

#[derive(ToSchema)]
struct Eid {
    source: Option<String>,
    uids: Option<Vec<Uid>>,
}

#[derive(ToSchema)]
struct Uid {
    id: Option<String>,
}

#[derive(ToSchema)]
struct Device {
    ifa: Option<String>,
    /// 1 if ad tracking is limited.
    lmt: Option<u8>,
    geo: Option<Geo>,
}

#[derive(ToSchema)]
struct Geo {
    /// ISO 3166-1 alpha-3.
    country: Option<String>,
}

#[derive(ToSchema)]
struct Regs {
    #[serde(flatten)]
    current: RegsSignals,
    /// Where version 2.5 has them.
    ext: Option<RegsSignals>,
}

#[derive(ToSchema)]
struct RegsSignals {
    /// 1 for a child.
    coppa: Option<u8>,
    /// 1 if GDPR applies. Left out, it follows from the country.
    gdpr: Option<u8>,
    /// `1` if the browser sent Global Privacy Control.
    gpc: Option<String>,
    us_privacy: Option<String>,
    gpp: Option<String>,
    /// The sections of `gpp` that are in force. By default, all.
    gpp_sid: Option<Vec<i32>>,
}
