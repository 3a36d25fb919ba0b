//! The `WWW-Authenticate` header, by which a registry says how to log in.

#[derive(Debug, PartialEq)]
pub(super) enum Challenge {
    Basic,
    /// A token is to be had from the URL `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
    },
}

impl Challenge {
    pub fn parse(header: &str) -> Option<Self> {
        let (scheme, parameters) = header.trim().split_once(' ').unwrap_or((header.trim(), ""));
        match scheme.to_ascii_lowercase().as_str() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer { realm: find(parameters, "realm")?, service: find(parameters, "service") }),
            _ => None,
        }
    }
}

fn find(mut parameters: &str, wanted: &str) -> Option<String> {
    loop {
        let (name, rest) = parameters.split_once('=')?;
        let (value, rest) = match rest.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_once(',').unwrap_or((rest, "")),
        };
        if name.trim_matches([',', ' ']).eq_ignore_ascii_case(wanted) {
            return Some(value.trim().to_owned());
        }
        parameters = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_may_be_quoted_and_come_in_any_order() {
        let header = r#"bearer scope="repository:a:pull,push", service=head,Realm="https://auth.example/t?a=b""#;
        let expected = Challenge::Bearer { realm: "https://auth.example/t?a=b".into(), service: Some("head".into()) };
        assert_eq!(Challenge::parse(header), Some(expected));
        assert_eq!(Challenge::parse(r#"Basic realm="lab""#), Some(Challenge::Basic));
        assert_eq!(Challenge::parse(r#"Bearer realm="open"#), None);
    }
}
