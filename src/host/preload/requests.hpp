#pragma once

namespace sidewire {

// Between these, drive_host moves the host's traffic along. Outside, it does nothing.
void start_driving_host();
void stop_driving_host();
void drive_host();

}  // namespace sidewire
