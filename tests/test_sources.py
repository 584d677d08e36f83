import site

from bench.sources import source_files


def test_a_library_in_the_users_site_is_not_taken_for_their_own_code(tmp_path, monkeypatch):
    for folder, name in (("site", "a_library"), ("own", "a_helper")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{name}.py").touch()
        monkeypatch.syspath_prepend(tmp_path / folder)
    monkeypatch.setattr(site, "USER_SITE", str(tmp_path / "site"))
    (tmp_path / "plugin.py").write_text("import a_library, a_helper")
    assert set(source_files("plugin", tmp_path / "plugin.py")) == {"plugin", "a_helper"}
