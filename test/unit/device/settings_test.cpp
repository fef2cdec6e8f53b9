#include "base/settings.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/error.hpp"
#include "datatype/vector_setting.hpp"

namespace sidewire {
namespace {

class SettingsTest : public testing::Test {
protected:
    void set(const char* name, const char* value) {
        setenv(name, value, 1);
        names_.push_back(name);
    }
    void TearDown() override {
        for (const char* name : names_) unsetenv(name);
    }
    static std::string complaint() {
        try {
            select_vector_target(read_settings());
        } catch (const Error& error) {
            return error.what();
        }
        return "none";
    }

private:
    std::vector<const char*> names_;
};

TEST_F(SettingsTest, CaseAndSpacesDoNotMatter) {
    set("SIDEWIRE_DEVICE", " UCX\t");
    set("SIDEWIRE_STATS", "Yes");
    set("SIDEWIRE_MAP_CACHE", "1.5 MiB");
    const Settings settings = read_settings();
    EXPECT_EQ(settings.mode(), DeviceMode::ucx);
    EXPECT_TRUE(settings.stats);
    EXPECT_EQ(settings.map_cache, 1536 * 1024);
}

TEST_F(SettingsTest, SizesTakeUnits) {
    EXPECT_EQ(parse_size("0"), 0);
    EXPECT_EQ(parse_size("512b"), 512);
    EXPECT_EQ(parse_size("64k"), 65536);
    EXPECT_EQ(parse_size("5gb"), Bytes{5} << 30);
    for (const char* bad : {"", "k", "-1", "1x", "nan", "inf", "1e3", "99999999999999999999g"})
        EXPECT_EQ(parse_size(bad), std::nullopt) << bad;
}

TEST_F(SettingsTest, TimesTakeUnits) {
    for (const char* typed : {"90", "90 S", "1.5min", "90000ms"}) {
        set("SIDEWIRE_LINK_TIMEOUT", typed);
        EXPECT_EQ(read_settings().link_timeout, std::chrono::seconds(90)) << typed;
    }
    for (const char* typed : {"0", "-5", "16m", "nan", "soon"}) {
        set("SIDEWIRE_LINK_TIMEOUT", typed);
        EXPECT_EQ(complaint(),
                  text("SIDEWIRE_LINK_TIMEOUT is \"", typed, "\", but accepts a time from 1s to 15min"));
    }
}

TEST_F(SettingsTest, AnEmptyValueMeansTheDefault) {
    set("SIDEWIRE_DEVICE", " ");
    EXPECT_EQ(read_settings().mode(), DeviceMode::automatic);
}

TEST_F(SettingsTest, ABadValueNamesTheSettingAndWhatItAccepts) {
    set("SIDEWIRE_DEVICE", "tcp");
    EXPECT_EQ(complaint(), "SIDEWIRE_DEVICE is \"tcp\", but accepts auto|ucx|off");
    set("SIDEWIRE_DEVICE", "auto");
    set("SIDEWIRE_VECTOR", "mmx");
    EXPECT_TRUE(complaint().starts_with("SIDEWIRE_VECTOR is \"mmx\"")) << complaint();
}

TEST_F(SettingsTest, TheEnvironmentWinsOverTheHost) {
    const auto host = [](const Setting& row) -> std::optional<std::string> {
        return row.variable() == "SIDEWIRE_MAP_CACHE" ? std::optional("1k") : std::nullopt;
    };
    EXPECT_EQ(read_settings(host).map_cache, 1024);
    set("SIDEWIRE_MAP_CACHE", "2k");
    EXPECT_EQ(read_settings(host).map_cache, 2048);
}

TEST_F(SettingsTest, AMisspeltNameIsNoticed) {
    set("SIDEWIRE_STAT", "1");
    set("SIDEWIRE_STATS", "1");
    EXPECT_EQ(unknown_variables(), std::vector<std::string>{"SIDEWIRE_STAT"});
}

}  // namespace
}  // namespace sidewire
