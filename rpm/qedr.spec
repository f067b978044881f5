# SPDX-License-Identifier: GPL-2.0
# "make rpm" makes the source archive, which holds qed and qede from Debian's kernel sources.
# No RPM distribution has run these packages.

Name:           qedr
Version:        0.2
Release:        1%{?dist}
Summary:        RDMA driver for QLogic and Marvell FastLinQ adapters
License:        GPL-2.0-only AND (GPL-2.0-only OR Linux-OpenIB)
Source0:        qedr-%{version}.tar.gz
BuildArch:      noarch

# An upgrade to the same version would run the new %%post and then the old %%preun, which
# takes the module away again.  %%posttrans comes after both.
%global dkms_install() %{expand:
dkms add -m %1 -v %{version} -q || :
for build in /lib/modules/*/build; do
    kernel=$(basename "$(dirname "$build")")
    [ -z "$(/usr/src/%1-%{version}/refusal "$kernel")" ] || continue
    dkms install -m %1 -v %{version} -k "$kernel" || break
done
/usr/src/%1-%{version}/report %1 %{version}
}

%description
A new qedr, for RoCE and iWARP, and optional patches to qed and qede.

%package dkms
Summary:        RDMA driver for QLogic and Marvell FastLinQ adapters (DKMS)
Requires:       dkms, iproute, patch, python3 >= 3.10
Requires(preun): dkms
Requires(posttrans): dkms
Recommends:     linux-firmware, rdma-core

%description dkms
A new qedr, for RoCE and iWARP, which takes the place of the kernel's own
module for as long as this package is installed. The qedr-status command says
what is in use, and what is wrong.

It has been tested on a model of the adapter only, never on a card.

%package qed-dkms
Summary:        Patched qed and qede for QLogic and Marvell FastLinQ adapters (DKMS)
License:        GPL-2.0-only AND (GPL-2.0-only OR BSD-3-Clause)
Requires:       dkms
Requires(preun): dkms
Requires(posttrans): dkms

%description qed-dkms
The kernel's core and Ethernet drivers for these adapters, with patches that
give RDMA its traffic counters and bring its device back after a reset. They
take the place of the kernel's own from the next boot. If they do not load,
the kernel's own are loaded instead.

It has been tested on a model of the adapter only, never on a card.

%prep
%setup -q

%install
dkms/install qedr %{version} %{buildroot}
dkms/install qedr-qed %{version} %{buildroot}
rm -r %{buildroot}/usr/share/initramfs-tools

%posttrans dkms
%dkms_install qedr

%preun dkms
dkms remove -m qedr -v %{version} --all || :

%posttrans qed-dkms
%dkms_install qedr-qed

%preun qed-dkms
dkms remove -m qedr-qed -v %{version} --all || :

%files dkms
%license LICENSES/GPL-2.0 LICENSES/Linux-OpenIB
%doc contrib/ucx
/usr/src/qedr-%{version}
/usr/share/dkms/modules_to_force_install/qedr
/usr/bin/qedr-status
/usr/share/man/man8/qedr-status.8*

%files qed-dkms
%license LICENSES/GPL-2.0
/usr/src/qedr-qed-%{version}
/usr/share/dkms/modules_to_force_install/qedr-qed
/usr/lib/modprobe.d/qedr-qed.conf
/usr/lib/dracut/dracut.conf.d/50-qedr-qed.conf

%changelog
* Wed Dec 30 2026 Local build <root@localhost> - 0.2-1
- Package the driver, qedr-status, and the patched qed and qede.
