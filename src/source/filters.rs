//! The expression language: minijinja, with filters for addresses and encodings.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};

use super::encoded;
use crate::diagnostic::closest;
use crate::syntax::{MARK, data};

pub(super) static LANGUAGE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut language = Environment::new();
    language.set_undefined_behavior(UndefinedBehavior::Strict);
    language.add_filter("subnet", subnet);
    language.add_filter("host", host);
    language.add_filter(encoded::FILTER, b64encode);
    language.add_filter("toyaml", toyaml);
    language
});

/// minijinja cannot list its filters.
const FILTERS: &str = "abs attr b64encode batch bool capitalize chain count d default dictsort e escape first float format \
    groupby host indent int items join last length lines list lower map max min pprint reject rejectattr replace reverse \
    round safe select selectattr slice sort split string subnet sum title tojson toyaml trim unique upper zip";

/// The fix for a filter that does not exist.
pub(super) fn help_for_unknown(name: &str) -> String {
    let likely = closest(name, FILTERS.split(' ')).map(|likely| format!("did you mean `{likely}`? "));
    format!("{}The filters are {}", likely.unwrap_or_default(), FILTERS.replace(' ', ", "))
}

fn refusal(cause: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause)
}

fn b64encode(value: &Value) -> Result<String, Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    if value.as_str().is_none() && !value.is_number() {
        return Err(refusal("`b64encode` takes text; put `| tojson` or `| toyaml` before it".into()));
    }
    Ok(encoded::encode(&value.to_string().into()).to_string())
}

/// With no final line break, so that `indent` and the text around it decide the layout.
fn toyaml(value: &Value) -> Result<String, Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    let data = serde_json::to_value(value).map_err(|error| refusal(error.to_string()))?;
    if data.to_string().replace("\\\\", "").contains("\\u0000") {
        return Err(refusal(format!("`toyaml` cannot write {MARK:?}")));
    }
    let text = crate::syntax::Text::of_template(&data::yaml([&data])).to_string();
    Ok(text.trim_end_matches('\n').to_owned())
}

fn parse_range(text: &str) -> Result<IpNet, Error> {
    text.parse().map_err(|_| refusal(format!("{text:?} is not an address range")))
}

/// The address `index << shift` into `range`, if the range holds it.
fn offset(range: IpNet, index: u128, shift: u8) -> Option<IpAddr> {
    let distance = if index == 0 { 0 } else { index.checked_mul(1_u128.checked_shl(shift.into())?)? };
    let address = match range.network() {
        IpAddr::V4(base) => Ipv4Addr::from(u32::from(base).checked_add(distance.try_into().ok()?)?).into(),
        IpAddr::V6(base) => Ipv6Addr::from(u128::from(base).checked_add(distance)?).into(),
    };
    range.contains(&address).then_some(address)
}

fn subnet(range: &str, prefix_length: u8, index: u128) -> Result<String, Error> {
    let range = parse_range(range)?;
    let fits = (range.prefix_len()..=range.max_prefix_len()).contains(&prefix_length);
    let start = if fits { offset(range, index, range.max_prefix_len() - prefix_length) } else { None };
    let start = start.ok_or_else(|| refusal(format!("{range} has no /{prefix_length} number {index}")))?;
    Ok(format!("{start}/{prefix_length}"))
}

fn host(range: &str, index: u128) -> Result<String, Error> {
    let range = parse_range(range)?;
    let address = offset(range, index, 0).ok_or_else(|| refusal(format!("{range} has no address number {index}")))?;
    Ok(address.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_listed_filter_exists() {
        for name in FILTERS.split(' ') {
            let outcome = LANGUAGE.compile_expression(&format!("[] | {name}")).unwrap().eval(());
            assert!(!outcome.is_err_and(|error| error.kind() == ErrorKind::UnknownFilter), "{name}");
        }
    }

    #[test]
    fn subnets_and_hosts_stay_inside_their_range() {
        assert_eq!(subnet("10.0.0.0/16", 24, 255).unwrap(), "10.0.255.0/24");
        assert_eq!(subnet("2001:db8:0:11::/79", 80, 1).unwrap(), "2001:db8:0:11:1::/80");
        assert_eq!(host("10.0.1.0/24", 10).unwrap(), "10.0.1.10");
        assert!(subnet("10.0.0.0/16", 24, 256).is_err());
        assert!(subnet("10.0.0.0/16", 8, 0).is_err());
        assert!(host("10.0.1.0/24", 256).is_err());
    }
}
