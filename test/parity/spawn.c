// Communicators that span jobs. The program is its own child, whose argument says what is expected.
#include <libgen.h>
#include <unistd.h>

#include "jobs.h"

static char* self;

static void use_merged(MPI_Comm inter, bool is_child, bool served) {
    MPI_Comm both, reversed;
    MPI_Intercomm_merge(inter, is_child, &both);
    MPI_Comm_split(both, 0, -rank_in(both), &reversed);
    check_collectives(reversed);
    check_collectives(both);
    if (served) check_window(reversed, true);
    MPI_Comm_free(&reversed);
    MPI_Comm_free(&both);
}

static void end_with(MPI_Comm inter, bool is_child, bool served) {
    use_merged(inter, is_child, served);
    MPI_Comm_disconnect(&inter);
}

static MPI_Comm start_child(void) {
    MPI_Comm parent;
    start_world();
    MPI_Comm_get_parent(&parent);
    return parent;
}

static void heir(void) {
    MPI_Comm parent = start_child();
    const char* setting = getenv("SIDEWIRE_MAP_CACHE");
    CHECK(setting && strcmp(setting, "3m") == 0, "the setting was not inherited");
    end_with(parent, true, true);
    MPI_Finalize();
}

static void stranger(void) {
    end_with(start_child(), true, false);
    MPI_Finalize();
}

static MPI_Comm spawn(const char* program, char** arguments, MPI_Info info) {
    MPI_Comm children;
    MPI_Comm_spawn(program, arguments, 1, info, ranks - 1, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    return children;
}

static void children_inherit(void) {
    char* arguments[] = {"heir", NULL};
    char* programs[] = {self, self};
    char** all_arguments[] = {arguments, arguments};
    const int counts[] = {1, 1};
    MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    MPI_Comm children;
    start_world();
    MPI_Comm_spawn_multiple(2, programs, all_arguments, counts, infos, 0, MPI_COMM_WORLD, &children,
                            MPI_ERRCODES_IGNORE);
    end_with(children, false, true);

    // A bare name, for the launcher to find.
    MPI_Info_create(&infos[0]);
    char* folder = dirname(strdup(self));
    MPI_Info_set(infos[0], "path", folder);
    MPI_Info_set(infos[0], "wdir", folder);
    end_with(spawn(strrchr(self, '/') + 1, arguments, infos[0]), false, true);
    MPI_Info_free(&infos[0]);
    free(folder);
    MPI_Finalize();
}

static void a_child_may_lack_sidewire(void) {
    char* arguments[] = {"-u", "LD_PRELOAD", "-u", "OMPI_MCA_osc", self, "stranger", NULL};
    start_world();
    end_with(spawn("env", arguments, MPI_INFO_NULL), false, false);
    MPI_Finalize();
}

static void client(void) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm parent = start_child(), server;
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, parent);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
    end_with(server, true, false);
    MPI_Comm_disconnect(&parent);
    MPI_Finalize();
}

// The client comes after a child that had Sidewire, whose place in the host's tables it may get.
static void a_client_may_lack_sidewire(void) {
    char* heir_arguments[] = {"heir", NULL};
    char* arguments[] = {"-u", "LD_PRELOAD", "-u", "OMPI_MCA_osc", self, "client", NULL};
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm connected;
    start_world();
    end_with(spawn(self, heir_arguments, MPI_INFO_NULL), false, true);
    MPI_Comm child = spawn("env", arguments, MPI_INFO_NULL);
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, rank == 0 ? MPI_ROOT : MPI_PROC_NULL, child);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &connected);
    end_with(connected, false, false);
    if (rank == 0) MPI_Close_port(port);
    MPI_Comm_disconnect(&child);
    MPI_Finalize();
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {SCENARIO(children_inherit),
                                  SCENARIO(a_child_may_lack_sidewire),
                                  SCENARIO(a_client_may_lack_sidewire),
                                  SCENARIO(heir),
                                  SCENARIO(stranger),
                                  SCENARIO(client)};
    self = realpath("/proc/self/exe", NULL);
    return run_scenario(argc > 1 ? argv[1] : NULL, scenarios, LENGTH(scenarios));
}
