import pytest

from wndl_scrapy.heuristics import credentials


@pytest.mark.parametrize(
    ("question", "yes", "no"),
    [
        (
            credentials.is_password_name,
            "password userPwd X-Senha contraseña",
            "passenger compass parolaChiave",
        ),
        (credentials.is_access_code_name, "pin OTP code", "zip_code pinColor"),
        (credentials.is_user_name, "userName login e[email]", "peruser query"),
        (credentials.is_token_name, "csrfToken X-Api-Key sid", "keyword inside"),
        (credentials.is_bearer_token_name, "accessToken jwt", "refresh_token token_type"),
        (credentials.is_session_token_name, "authenticity_token X-CSRF", "key ticket"),
        (
            credentials.is_credential_name,
            "newpassword passWord userPwd senhaUsuario X-UserPwd db_pass dbPass userPin pinCode basicAuth apiKey",
            "passCount boardingPass pinColor mapPin authType author passenger spin parola_chiave",
        ),
        (
            credentials.is_secret_member_name,
            "accessToken sessionId userPwd senha userPass client_secret",
            "passCount boardingPass festivalPass pinColor pinCode session_date token_name",
        ),
    ],
)
def test_names(question, yes, no):
    assert [name for name in yes.split() if not question(name)] == []
    assert [name for name in no.split() if question(name)] == []


def test_values():
    assert credentials.looks_generated("4e5c0b017404ba1d")
    assert not credentials.looks_generated("summer-catalogue2024")
    assert credentials.is_jwt("eyJhbGciOi.eyJzdWIiOi.c2ln")
    assert not credentials.is_jwt("eyJpZCI6MTB9")
    assert credentials.is_session_cookie("sid", "qwerty")
    assert not credentials.is_session_cookie("language", "english")
    assert credentials.tokens_in(b"?token=A1B2C3D4E5F6G7H8I9&csrf=a-long-but-plain-word") == [
        "A1B2C3D4E5F6G7H8I9"
    ]


def test_a_scheme_is_split_from_its_credential():
    assert credentials.split_scheme("bearer abc") == ("bearer ", "abc")
    assert credentials.split_scheme("Tokens abc") == ("", "Tokens abc")
