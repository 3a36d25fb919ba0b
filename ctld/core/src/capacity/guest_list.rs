//! Edits a reservation's lists of who may use it. A list names those who may or, each after a `-`, those who may not.

use proto::Refusal;

use crate::settings::Setting;

/// Plain names replace the list. `+NAME` lets someone in and `-NAME` shuts them out, as do `+=` and `-=`.
pub(super) fn edit(list: &mut Vec<String>, setting: &Setting) -> Result<(), Refusal> {
    if setting.sign.is_none() && !setting.value.split(',').any(|item| item.starts_with(['+', '-'])) {
        setting.edit_list(list);
        list.retain(|name| name != "(null)");
        return Ok(());
    }
    let mut items = Vec::new();
    for item in setting.value.split(',').filter(|item| !item.is_empty()) {
        let own_sign = item.chars().next().filter(|sign| matches!(sign, '+' | '-'));
        let name = &item[usize::from(own_sign.is_some())..];
        if name.is_empty() || name.starts_with(['+', '-']) || (own_sign.is_some() && setting.sign.is_some()) {
            return Err(setting.invalid("give names, with at most one + or - for each"));
        }
        items.push((own_sign.or(setting.sign), name));
    }

    if items.iter().any(|(sign, _)| sign.is_none()) {
        list.clear();
    }
    let names_guests = list.iter().any(|name| !name.starts_with('-'));
    let names_only_others = !list.is_empty() && !names_guests;
    for (sign, name) in items {
        let (own, opposite) = if sign == Some('-') {
            (format!("-{name}"), name.to_owned())
        } else {
            (name.to_owned(), format!("-{name}"))
        };
        list.retain(|listed| *listed != opposite);
        let goes_without_saying = if sign == Some('-') { names_guests } else { names_only_others };
        if !goes_without_saying && !list.contains(&own) {
            list.push(own);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::edit;
    use crate::settings;
    use crate::testing::words;

    #[test]
    fn a_sign_lets_in_or_shuts_out_whichever_way_the_list_runs() {
        for (before, word, after) in [
            ("ann,bob", "Users=-bob", "ann"),
            ("ann,bob", "Users-=bob,eve", "ann"),
            ("ann", "Users=+bob,+ann", "ann,bob"),
            ("ann", "Users=bob,-eve", "bob,-eve"),
            ("ann", "Users=", ""),
            ("", "Users-=eve", "-eve"),
            ("-eve", "Users-=bob", "-eve,-bob"),
            ("-eve,-bob", "Users+=bob,ann", "-eve"),
        ] {
            let mut list: Vec<String> = before.split(',').filter(|name| !name.is_empty()).map(Into::into).collect();
            edit(&mut list, &settings::read(&words(word)).next().unwrap()).unwrap();
            assert_eq!(list.join(","), after, "{before} {word}");
        }
    }
}
